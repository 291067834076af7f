#include "report/plot.hpp"

#include <cmath>

#include "base/format.hpp"
#include "base/time.hpp"

namespace gpufacts {
namespace {

// In the drawing's own units.
constexpr int drawing_width = 960;
constexpr int plot_left = 46;
constexpr int plot_width = 890;
constexpr int plot_top = 8;
constexpr int line_plot_height = 100;
constexpr int mark_row_height = 30;
constexpr int mark_label_height = 12;
/// Of its row, below the label.
constexpr double mark_share = 0.4;
constexpr int tick_height = 22;
constexpr int color_count = 4;

// 1, 2 or 5 times a power of ten, such that about five steps cover the range.
double round_step(double range) {
  const double power = std::pow(10.0, std::floor(std::log10(range / 5)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power * 5 >= range) return factor * power;
  }
  return 10 * power;
}

std::vector<Level> thinned(const std::vector<Level>& levels, const TimeAxis& axis) {
  if (levels.size() <= axis.most_levels) return levels;
  const double shortest = axis.seconds / static_cast<double>(axis.most_levels);
  std::vector<Level> fewer;
  for (const Level& level : levels) {
    Level* last = fewer.empty() ? nullptr : &fewer.back();
    if (last == nullptr || last->span.seconds() >= shortest || level.span.start - last->span.end >= shortest) {
      fewer.push_back(level);
      continue;
    }
    const double share = level.span.seconds() / (level.span.seconds() + last->span.seconds());
    *last = {{last->span.start, level.span.end}, std::lerp(last->value, level.value, share)};
  }
  return fewer;
}

/// In seconds and the series' own unit. Values are negated, since a drawing's y runs down.
Html line_of(const Series& series, const TimeAxis& axis, std::size_t color) {
  std::string path;
  double reached = -never;
  for (const Level& level : thinned(series.levels, axis)) {
    const std::string y = formatted("{:.{}f}", -level.value, level.value < 10 ? 2 : level.value < 100 ? 1 : 0);
    // A gap in the readings stays a gap.
    path += level.span.start > reached + 1e-3 ? formatted("M{:.3f} {}", level.span.start, y) : "V" + y;
    path += formatted("H{:.3f}", level.span.end);
    reached = level.span.end;
  }
  return Html::element(formatted(R"(path class="s{}" data-name="{}" d="{}")", color, series.name, path));
}

double round_step_of_a_clock(double range) {
  constexpr std::array steps{1.0, 2.0, 5.0, 10.0, 15.0, 30.0, 60.0, 120.0, 300.0, 600.0, 900.0};
  constexpr double most_ticks = 9;
  return *std::lower_bound(steps.begin(), steps.end() - 1, range / most_ticks);
}

Html time_ticks(const TimeAxis& axis, int height) {
  const TimeSpan& shown = axis.shown;
  const double step = axis.origin ? round_step_of_a_clock(shown.seconds()) : round_step(shown.seconds());
  const double zero = std::chrono::duration<double>(axis.origin.value_or(WallTime()).time_since_epoch()).count();
  const auto label_at = [&](double time) {
    if (!axis.origin) return formatted("{:g} s", time);
    const std::string text = local_time_of_day(*axis.origin + std::chrono::seconds(std::llround(time)));
    return step < 60 ? text : text.substr(0, text.rfind(':'));
  };
  Html ticks;
  for (auto count = std::llround(std::ceil((zero + shown.start) / step));; ++count) {
    const double time = static_cast<double>(count) * step - zero;
    if (time > shown.end) break;
    const double x = plot_left + plot_width * (time - shown.start) / shown.seconds();
    ticks += Html::element(formatted(R"(text x="{:.1f}")", x), label_at(time));
  }
  return Html::element(formatted(R"svg(g class="ticks" transform="translate(0 {})")svg", plot_top + height + 16),
                       ticks);
}

struct Drawing {
  Html caption;
  Html behind{};  ///< In the drawing's units.
  Html plot{};    ///< In seconds across, and from minus the top down to 0.
  double top;
  int height;
};

Html figure_of(const Drawing& drawing, const TimeAxis& axis) {
  const Html cursor = Html::element(formatted(R"(rect class="cursor" y="{}" height="{}")", -drawing.top, drawing.top));
  const Html plot = Html::element(
      formatted(R"(svg x="{}" y="{}" width="{}" height="{}" viewBox="{:.3f} {} {:.3f} {}" preserveAspectRatio="none" )"
                R"(data-seconds="{:.3f}")",
                plot_left, plot_top, plot_width, drawing.height, axis.shown.start, -drawing.top, axis.shown.seconds(),
                drawing.top, axis.seconds),
      drawing.plot + cursor);
  const std::string frame =
      formatted(R"(svg viewBox="0 0 {} {}" role="img")", drawing_width, plot_top + drawing.height + tick_height);
  return Html::element("figure", Html::element("figcaption", drawing.caption + Html::element("output")) +
                                     Html::element(frame, drawing.behind + time_ticks(axis, drawing.height) + plot));
}

Html scale_label(double y, const std::string& text) {
  return Html::element(formatted(R"(text x="{}" y="{:.1f}" text-anchor="end")", plot_left - 6, y + 4), text);
}

}  // namespace

Html line_chart(std::string_view title, const TimeAxis& axis, double least_top, std::vector<Series> all) {
  for (Series& series : all)
    std::erase_if(series.levels, [](const Level& level) { return !std::isfinite(level.value); });
  std::erase_if(all, [](const Series& series) { return series.levels.empty(); });
  if (all.empty() || axis.shown.seconds() < shortest_axis_seconds) return {};
  double highest = least_top;
  for (const Series& series : all) {
    for (const Level& level : series.levels) highest = std::max(highest, level.value);
  }
  // A sum that lands a hair above 100% must not add a step.
  highest *= 0.9999;
  const double step = round_step(highest);
  const auto steps = static_cast<int>(std::ceil(highest / step));
  Drawing drawing{.caption = Html::element("b", title), .top = step * steps, .height = line_plot_height};
  for (int i = 0; i <= steps; ++i) {
    const double y = plot_top + line_plot_height * (1 - static_cast<double>(i) / steps);
    drawing.behind += Html::element(
        formatted(R"(line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}")", plot_left, plot_left + plot_width, y));
    drawing.behind += scale_label(y, formatted("{:g}", i * step));
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!all[i].name.empty())
      drawing.caption += Html::element(formatted(R"(span class="s{}")", i), formatted("— {}", all[i].name));
    drawing.plot += line_of(all[i], axis, i);
  }
  return figure_of(drawing, axis);
}

Html mark_chart(std::string_view title, const TimeAxis& axis, const std::vector<Marks>& rows) {
  if (rows.empty() || axis.shown.seconds() < shortest_axis_seconds) return {};
  const auto count = static_cast<int>(rows.size());
  Drawing drawing{
      .caption = Html::element("b", title), .top = static_cast<double>(count), .height = mark_row_height * count};
  for (int i = 0; i < count; ++i) {
    const Marks& row = rows[static_cast<std::size_t>(i)];
    const int baseline = plot_top + i * mark_row_height + mark_label_height;
    drawing.behind += Html::element(formatted(R"(text x="{}" y="{}")", plot_left, baseline), row.name);
    Html marks = Html::element("title", row.name);
    for (const TimeSpan& span : row.spans) {
      marks += Html::element(formatted(R"(rect x="{:.5f}" width="{:.5f}" y="{}" height="{}")", span.start,
                                       span.seconds(), i - count + 0.5, mark_share));
    }
    drawing.plot += Html::element(
        formatted(R"(g class="marks s{}{}")", (i + 2) % color_count, row.is_striped ? " striped" : ""), marks);
  }
  return figure_of(drawing, axis);
}

}  // namespace gpufacts
