#include "top/graphs.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "catalog/links.hpp"
#include "views/parts.hpp"

namespace gpufacts::top {
namespace {

using History = std::deque<GraphPoint>;

/// A title, a row of bars and the axis.
constexpr int least_lines = 3;

struct Graph {
  std::size_t field;
  std::string_view title;
  std::string_view short_title;
  Tone tone;
  Reading<double> full_scale;
};

std::vector<Graph> graphs_of(const Gpu& gpu) {
  const double hottest = gpu.number("temperature.slowdown").value_or(100);
  const Tone heat = temperature_tone(gpu) == Tone::plain ? Tone::good : temperature_tone(gpu);
  // In the order of graphed_fields.
  return {{0, "SM activity", "SM", Tone::good, 100.0},
          {1, "Utilisation", "Util", Tone::good, 100.0},
          {2, "Memory used", "Used", Tone::accent, gpu.number("memory.total")},
          {3, "Tensor activity", "Tensor", Tone::good, 100.0},
          {4, "Power", "Power", Tone::warning, gpu.number("enforced.power.limit")},
          {5, "Host CPU", "Host CPU", Tone::accent, 100.0},
          {6, "Memory bandwidth", "Bandwidth", Tone::good, 100.0},
          {7, "Temperature", "Temp", heat, hottest},
          {8, "SM clock", "Clock", Tone::good, gpu.number("clocks.max.sm")},
          {9, "PCIe in", "PCIe in", Tone::accent, catalog::best_pcie_rate(gpu)}};
}

std::string label_for(double seconds_ago) {
  constexpr double most_in_seconds = 300;
  return seconds_ago < most_in_seconds ? formatted("-{:.0f}s", seconds_ago) : "-" + short_duration(seconds_ago);
}

// A label starts at its tick.
Line time_axis(const History& history, double interval, int columns) {
  const int step = columns < 45 ? 15 : 20;
  constexpr std::string_view last_label = "now";
  Line axis;
  for (int back = (columns - 1) / step * step; back > 0; back -= step) {
    const int known = std::min(back, static_cast<int>(history.size()) - 1);
    const double ago = history.back().time - (history.end() - 1 - known)->time + (back - known) * interval;
    axis.add(repeated("─", columns - 1 - back - axis.width()) + "┴" + label_for(ago), Tone::faint);
  }
  const int rest = columns - axis.width() - static_cast<int>(last_label.size());
  return axis.add(repeated("─", rest), Tone::faint).add(last_label, Tone::faint).cut_to(columns);
}

Line title_of(const Graph& graph, std::optional<float> newest, double top, int columns) {
  const Field& field = *graphed_fields.at(graph.field);
  const auto shown = [&](double number) { return display_number(number, field.unit); };
  const std::string value = " " + (newest ? shown(*newest) : "-");
  // By the widest value, so that a title does not change with it.
  const int value_columns = field.unit == Unit::percent ? 5 : 9;
  const bool fits = static_cast<int>(graph.title.size()) + value_columns <= columns;
  Line title = Line(fits ? graph.title : graph.short_title, Tone::title).add(value);
  const Line legend(" of " + shown(top), Tone::faint);
  if (field.unit != Unit::percent && title.width() + legend.width() <= columns) title.append(legend);
  return title.cut_to(columns);
}

Page draw(const Graph& graph, const History& history, int columns, int rows) {
  constexpr std::array eighths{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr double largest_scale = 1e15;
  const int count = std::min(columns, static_cast<int>(history.size()));
  double top = graph.full_scale.value_or(0);
  for (auto point = history.end() - count; !graph.full_scale && point != history.end(); ++point)
    top = std::max<double>(top, point->values.at(graph.field).value_or(0));
  top = std::clamp(top, 1.0, largest_scale);

  Page page{title_of(graph, history.back().values.at(graph.field), top, columns)};
  for (int row = rows - 1; row >= 0; --row) {
    Line& line = page.emplace_back(repeated(" ", columns - count));
    for (auto point = history.end() - count; point != history.end(); ++point) {
      const std::optional<float>& value = point->values.at(graph.field);
      const long height = std::lround(std::clamp(value.value_or(0) / top, 0.0, 1.0) * 8 * rows) - 8L * row;
      if (row == 0 && height == 0) {
        line.add(value ? "▁" : "·", Tone::faint);
      } else if (height > 8) {
        line.add("░", graph.tone);  // below the edge, which is what the eye should follow
      } else {
        line.add(eighths.at(static_cast<std::size_t>(std::clamp(height, 0L, 8L))), graph.tone);
      }
    }
  }
  return page;
}

}  // namespace

Page graphs(const Gpu& gpu, const History& history, double interval, int columns, int lines) {
  constexpr int gap = 2;
  constexpr int most_graphs = 9;
  constexpr int tallest = 12;
  constexpr int good_height = 5;
  std::vector<Graph> shown = graphs_of(gpu);
  std::erase_if(shown, [&](const Graph& graph) {
    return std::ranges::none_of(history,
                                [&](const GraphPoint& point) { return point.values.at(graph.field).has_value(); });
  });
  // SM activity says more than utilisation, which then goes last.
  if (shown.size() > 1 && shown[0].field == 0 && shown[1].field == 1)
    std::rotate(shown.begin() + 1, shown.begin() + 2, shown.end());
  if (shown.empty() || lines < least_lines || columns < 10) return {};
  // A single row of graphs is split finer, so that it still holds those that matter most.
  const int count = std::min(static_cast<int>(shown.size()), most_graphs);
  const bool is_one_row = lines < 2 * good_height;
  const int across = std::min(is_one_row ? std::clamp(columns / 25, 1, 4) : std::clamp(columns / 25, 1, 3), count);
  const int down = std::clamp(lines / good_height, 1, (count + across - 1) / across);
  const int width = (columns + gap) / across - gap;
  const int height = std::min(lines / down, tallest);

  const Line axis = time_axis(history, interval, width);
  Page page(static_cast<std::size_t>(down * height));
  for (int place = 0; place < std::min(across * down, count); ++place) {
    Page graph = draw(shown[static_cast<std::size_t>(place)], history, width, height - 2);
    graph.push_back(axis);
    auto line = page.begin() + std::ptrdiff_t{place / across} * height;
    for (const Line& part : graph) (line++)->pad_to(place % across * (width + gap)).append(part);
  }
  return page;
}

}  // namespace gpufacts::top
