#include "top/graphs.hpp"

#include <algorithm>
#include <cmath>

#include "catalog/links.hpp"

namespace gpufacts::top {
namespace {

struct Graph {
  std::size_t field;
  std::string_view title;
  Tone tone;
  Reading<double> full_scale;
};

std::vector<Graph> graphs_of(const Gpu& gpu) {
  const auto link = catalog::best_pcie_rate(gpu);
  const double hottest = gpu.number("temperature.slowdown").value_or(100);
  // In the order of graphed_fields.
  return {{0, "SM activity", Tone::good, 100.0},       {1, "Tensor activity", Tone::good, 100.0},
          {2, "Memory activity", Tone::accent, 100.0}, {3, "Power", Tone::warning, gpu.number("enforced.power.limit")},
          {4, "Utilisation", Tone::good, 100.0},       {5, "Memory used", Tone::accent, gpu.number("memory.total")},
          {6, "Temperature", Tone::warning, hottest},  {7, "SM clock", Tone::good, gpu.number("clocks.max.sm")},
          {8, "PCIe in", Tone::accent, link}};
}

Page draw(const Graph& graph, const Gpu& gpu, const std::deque<GraphPoint>& history, int columns, int rows) {
  constexpr std::array eighths{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const Field& field = graphed_fields.at(graph.field);
  const int count = std::min(columns, static_cast<int>(history.size()));
  double top = graph.full_scale.value_or(0);
  for (auto point = history.end() - count; !graph.full_scale && point != history.end(); ++point)
    top = std::max(top, point->at(graph.field).value_or(0));
  top = std::max(top, 1.0);

  Line title = Line(columns < 24 && graph.title.ends_with(" activity") ? graph.title.substr(0, graph.title.find(' '))
                                                                       : graph.title,
                    Tone::title)
                   .add(" ")
                   .add(gpu.shown(graphed_fields.at(graph.field)).value_or("-"));
  const Value scale = field.type() == Type::real ? Value(top) : Value(static_cast<std::int64_t>(top));
  const Line legend("of " + display(scale, field.unit), Tone::faint);
  if (field.unit != Unit::percent && title.width() + 1 + legend.width() <= columns) title.add(" ").append(legend);
  Page page{title.cut_to(columns)};
  for (int row = rows - 1; row >= 0; --row) {
    Line& line = page.emplace_back(repeated(row == 0 ? "·" : " ", columns - count), Tone::faint);
    for (auto point = history.end() - count; point != history.end(); ++point) {
      const std::optional<double>& value = point->at(graph.field);
      const long height = std::lround(std::clamp(value.value_or(0) / top, 0.0, 1.0) * 8 * rows) - 8L * row;
      if (row == 0 && height == 0) {
        line.add(value ? "▁" : "·", Tone::faint);
      } else {
        line.add(eighths.at(static_cast<std::size_t>(std::clamp(height, 0L, 8L))), graph.tone);
      }
    }
  }
  return page;
}

}  // namespace

Page graphs(const Gpu& gpu, const std::deque<GraphPoint>& history, int columns, int lines) {
  constexpr int gap = 2;
  constexpr int tallest = 12;
  std::vector<Graph> shown = graphs_of(gpu);
  std::erase_if(shown, [&](const Graph& graph) {
    return std::none_of(history.begin(), history.end(),
                        [&](const GraphPoint& point) { return point.at(graph.field).has_value(); });
  });
  if (shown.empty() || lines < 2 || columns < 10) return {};
  // A single row of graphs is split finer, so that it still holds the four that matter most.
  const int across = lines < 6 ? std::clamp(columns / 19, 1, 4) : std::clamp(columns / 40, 1, 3);
  const int down = std::clamp(lines / (lines < 14 ? 3 : 6), 1, (static_cast<int>(shown.size()) + across - 1) / across);
  const int width = (columns + gap) / across - gap;
  const bool has_spacing = lines / down >= 6;
  const int height = std::min((lines + (has_spacing ? 1 : 0)) / down, tallest);

  Page page(static_cast<std::size_t>(down * height - (has_spacing ? 1 : 0)));
  for (int place = 0; place < std::min(across * down, static_cast<int>(shown.size())); ++place) {
    auto line = page.begin() + std::ptrdiff_t{place / across} * height;
    for (const Line& part :
         draw(shown[static_cast<std::size_t>(place)], gpu, history, width, height - (has_spacing ? 2 : 1))) {
      (line++)->pad_to(place % across * (width + gap)).append(part);
    }
  }
  return page;
}

}  // namespace gpufacts::top
