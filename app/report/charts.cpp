#include "report/charts.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"

namespace gpufacts {
namespace {

struct Level {
  double start;
  double end;
  double value;
};

struct Series {
  std::string_view name;
  std::vector<Level> levels{};
};

// 1, 2 or 5 times a power of ten, such that about five steps cover the range.
double round_step(double range) {
  const double power = std::pow(10.0, std::floor(std::log10(range / 5)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power * 5 >= range) return factor * power;
  }
  return 10 * power;
}

class Plot {
 public:
  Plot(double seconds, double highest)
      : seconds_(seconds), step_(round_step(highest)), top_(step_ * std::ceil(highest / step_)) {}

  [[nodiscard]] Html axes() const {
    Html html;
    for (int i = 0; i * step_ <= 1.001 * top_; ++i) {
      html +=
          Html::element(formatted(R"(line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}")", left, right, y(i * step_)));
      html += Html::element(formatted(R"(text x="{}" y="{:.1f}" text-anchor="end")", left - 6, y(i * step_) + 4),
                            formatted("{:g}", i * step_));
    }
    const double step = round_step(seconds_);
    for (int i = 0; i * step <= seconds_; ++i) {
      html += Html::element(formatted(R"(text x="{:.1f}" y="{}" text-anchor="middle")", x(i * step), bottom + 16),
                            formatted("{:g} s", i * step));
    }
    return html;
  }

  [[nodiscard]] Html line(const Series& series, std::size_t color) const {
    std::string path;
    double reached = -1;
    for (const Level& level : series.levels) {
      // A gap in the readings stays a gap.
      path += level.start > reached + 1e-6 ? formatted("M{:.1f} {:.1f}", x(level.start), y(level.value))
                                           : formatted("V{:.1f}", y(level.value));
      path += formatted("H{:.1f}", x(level.end));
      reached = level.end;
    }
    return Html::element(formatted(R"(path class="s{}" d="{}")", color, path));
  }

 private:
  static constexpr int left = 42, right = 462, top_edge = 10, bottom = 140;
  [[nodiscard]] double x(double time) const { return left + (right - left) * time / seconds_; }
  [[nodiscard]] double y(double value) const { return bottom - (bottom - top_edge) * value / top_; }

  double seconds_;
  double step_;
  double top_;
};

Html chart(std::string_view title, double seconds, double least_top, std::vector<Series> all) {
  std::erase_if(all, [](const Series& series) { return series.levels.empty(); });
  if (all.empty()) return {};
  double highest = least_top;
  for (const Series& series : all) {
    for (const Level& level : series.levels) highest = std::max(highest, level.value);
  }
  // A sum that lands a hair above 100% must not add a step.
  const Plot plot(seconds, 0.9999 * highest);
  Html caption = Html::element("b", title);
  Html drawing = plot.axes();
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!all[i].name.empty())
      caption += Html::element(formatted(R"(span class="s{}")", i), formatted("— {}", all[i].name));
    drawing += plot.line(all[i], i);
  }
  return Html::element("figure", Html::element("figcaption", caption) +
                                     Html::element(R"(svg viewBox="0 0 480 162" role="img")", drawing));
}

}  // namespace

Html timeline_charts(const Recording& recording) {
  const double seconds = recording.whole().end;
  if (seconds <= 0) return {};
  const auto series = [&](std::string_view name, double unit, const auto& figure) {
    Series made{name};
    for (const Stretch& stretch : recording.stretches) {
      if (const std::optional<double> value = std::invoke(figure, stretch))
        made.levels.push_back({stretch.start, stretch.end, *value / unit});
    }
    return made;
  };
  const auto means = [&](std::string_view name, GpuKey key, double unit = 1) {
    return series(name, unit, [&](const Stretch& stretch) { return stretch.mean(key); });
  };
  Series draw{"draw"};

  for (const PowerStep& step : recording.power_steps) draw.levels.push_back({step.start, step.end, step.watts});
  Series limit{"limit"};
  if (const auto watts = recording.gpu.number("enforced.power.limit"); watts && !draw.levels.empty())
    limit.levels = {{0, seconds, *watts}};

  Html charts = chart("Power, W", seconds, 10, {draw, limit});
  charts += chart("Activity, %", seconds, 100,
                  {means("SM", "activity.sm"), means("tensor", "activity.tensor"), means("memory", "activity.memory"),
                   means("utilisation", "utilization.gpu")});
  charts += chart("SM clock, MHz", seconds, 100, {means("", "clocks.current.sm", 1e6)});
  charts += chart("Temperature, °C", seconds, 80, {series("", 1, &Stretch::hottest)});
  charts += chart("Memory used, GiB", seconds, 1, {series("", gibibyte, &Stretch::peak_memory)});
  charts += chart("PCIe, GB/s", seconds, 1, {means("in", "pcie.rx", 1e9), means("out", "pcie.tx", 1e9)});
  return Html::element(R"(div class="charts")", charts);
}

}  // namespace gpufacts
