#include "report/history_charts.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "history/recordings.hpp"
#include "report/plot.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {

using history::Event;
using history::Period;
using history::Point;
using history::Second;

constexpr Second seconds_before = 300;
constexpr Second seconds_after = 120;
/// Where only minutes are left, a timeline is this much longer.
constexpr Second interval_for_minutes = 6;
/// A busy GPU's readings jitter, so a change must show in the mean of so many seconds.
constexpr double seconds_of_a_change = 10;
/// A change also stands out against the jitter by so many standard deviations.
constexpr double deviations_of_a_change = 8;

struct Chart {
  std::string_view name;
  std::string_view unit;
  double least_top;
  /// A smaller one is nothing that happened.
  double least_change;
  std::vector<Series> series;
};

bool changes(const Series& series, double least_change) {
  const std::vector<Level>& levels = series.levels;
  if (levels.size() < 2) return false;
  // Of white noise, the mean step between neighbours is 1.13 standard deviations.
  double steps = 0;
  for (std::size_t i = 1; i < levels.size(); ++i) steps += std::abs(levels[i].value - levels[i - 1].value);
  const double jitter = steps / static_cast<double>(levels.size() - 1) / 1.13;
  const auto varies_in_means_of = [&](std::size_t count) {
    std::vector<double> means;
    for (std::size_t first = 0; first + count <= levels.size(); ++first) {
      double& mean = means.emplace_back();
      for (const Level& level : std::span(levels).subspan(first, count))
        mean += level.value / static_cast<double>(count);
    }
    const double noise = deviations_of_a_change * jitter / std::sqrt(static_cast<double>(count));
    return !means.empty() && std::ranges::max(means) - std::ranges::min(means) >= std::max(least_change, noise);
  };
  const double in_a_change = std::ceil(seconds_of_a_change / std::max(levels.front().span.seconds(), 1.0));
  return varies_in_means_of(1) || varies_in_means_of(static_cast<std::size_t>(in_a_change));
}

class Timeline {
 public:
  Timeline(history::Reader& reader, Second focus) : focus_(focus) {
    // At the event itself, a lost GPU no longer tells its limits.
    const Second shown = history::recorded_up_to(reader.database(), focus - 1).value_or(reader.extent().start);
    machine_ = reader.at(shown);
    const Second interval = machine_.is_minute ? interval_for_minutes : 1;
    period_ = {std::min(std::max(focus - interval * seconds_before, reader.extent().start), focus),
               std::max(std::min(focus + interval * seconds_after, reader.extent().end), focus + 1)};
    axis_ = {.seconds = static_cast<double>(period_.seconds()),
             .shown = span_of(period_),
             .most_levels = seconds_before + seconds_after,
             .origin = history::wall_time_at(focus)};
    points_ = history::timeline(reader.database(), FieldSet::all_but(plain), period_, 1);
  }

  [[nodiscard]] const history::Recalled& machine() const { return machine_; }

  [[nodiscard]] Html marks(const std::vector<Event>& events, const ChartFocus& focus) const {
    /// Of the axis, so that an event without a length can be seen.
    constexpr double narrowest_share = 0.004;
    std::vector<Marks> rows;
    for (const Event& event : events) {
      const auto start = static_cast<double>(history::second_of(event.time) - focus_);
      const TimeSpan span{start, start + std::max(event.seconds.value_or(0), narrowest_share * axis_.seconds)};
      const bool is_elsewhere = event.host != focus.host || (focus.gpu && event.gpu && event.gpu != focus.gpu);
      if (is_elsewhere || span.end < axis_.shown.start || span.start > axis_.shown.end) continue;
      const std::string& name = event.id == history::event_id::throttling ? event.subject : event.id;
      auto row = std::ranges::find(rows, name, &Marks::name);
      if (row == rows.end()) row = rows.insert(row, {name, {}});
      row->spans.push_back(span);
    }
    return mark_chart("Events", axis_, rows);
  }

  [[nodiscard]] std::vector<Chart> charts_of(const Gpu& gpu) const {
    const auto means = [&](std::string_view name, GpuKey key, double unit = 1) {
      return series(name, gpu.index(), &Point::mean, key, unit);
    };
    const auto peaks = [&](std::string_view name, GpuKey key, double unit = 1) {
      return series(name, gpu.index(), &Point::highest, key, unit);
    };
    const auto limit = [&](std::string_view name, GpuKey key, double unit) {
      return gpu[key] ? Series{name, {{axis_.shown, *gpu.number(key) / unit}}} : Series{name};
    };
    constexpr double least_share_of_a_limit = 0.05;
    const auto share_of = [&](GpuKey key, double unit, double otherwise) {
      return least_share_of_a_limit * gpu.number(key).map([&](double all) { return all / unit; }).value_or(otherwise);
    };
    return {{"Memory",
             "GiB",
             1,
             share_of("memory.total", gibibyte, 20),
             {peaks("used", "memory.used", gibibyte), limit("total", "memory.total", gibibyte)}},
            {"Activity",
             "%",
             100,
             10,
             {means("SM", "activity.sm"), means("tensor", "activity.tensor"), means("memory", "activity.memory"),
              means("utilisation", "utilization.gpu")}},
            {"Power",
             "W",
             10,
             share_of("enforced.power.limit", 1, 300),
             {means("draw", "power.draw"), limit("limit", "enforced.power.limit", 1)}},
            {"Temperature", "°C", 80, 5, {peaks("chip", "temperature.gpu"), peaks("memory", "temperature.memory")}},
            {"SM clock", "MHz", 100, 100, {means("", "clocks.current.sm", 1e6)}}};
  }

  [[nodiscard]] std::vector<Chart> charts_of_the_host() const {
    const double memory = machine_.snapshot.system.number("host.memory.total").value_or(0) / gibibyte;
    return {{"CPU", "%", 100, 10, {series("", {}, &Point::mean, SystemKey("host.utilization.cpu"), 1)}},
            {"Memory",
             "GiB",
             1,
             std::max(0.05 * memory, 1.0),
             {series("", {}, &Point::highest, SystemKey("host.memory.used"), gibibyte)}}};
  }

  /// Those that changed, under a heading. The names of the others go into a sentence.
  [[nodiscard]] Html drawn(const std::string& heading, const std::vector<Chart>& charts) const {
    Html all;
    std::vector<std::string> steady;
    for (const Chart& chart : charts) {
      const auto read = std::ranges::find_if(chart.series, [](const Series& one) { return one.levels.size() > 1; });
      if (read == chart.series.end()) continue;
      const auto has_changed = [&](const Series& one) { return changes(one, chart.least_change); };
      if (std::ranges::any_of(chart.series, has_changed) || breaks_off(*read)) {
        all += line_chart(formatted("{}, {}", chart.name, chart.unit), axis_, chart.least_top, chart.series);
        continue;
      }
      double sum = 0;
      for (const Level& level : read->levels) sum += level.value;
      steady.push_back(formatted("{}{} {:.0f} {}", chart.name, read->name.empty() ? "" : formatted(" ({})", read->name),
                                 sum / static_cast<double>(read->levels.size()), chart.unit));
    }
    const std::string note = formatted("{}, steady: {}.", heading, join(steady, ", "));
    return (all.is_empty() ? Html() : Html::element("h3", heading) + all) +
           (steady.empty() ? Html() : Html::element(R"(p class="faint")", note));
  }

 private:
  /// As when a GPU is lost, while the recorder goes on.
  [[nodiscard]] bool breaks_off(const Series& series) const {
    const auto recorded = std::ranges::count_if(points_, [](const Point& point) { return !point.gpu; });
    const double step = machine_.is_minute ? history::minute : 1;
    return static_cast<double>(recorded - std::ssize(series.levels)) * step >= seconds_of_a_change;
  }

  [[nodiscard]] TimeSpan span_of(Period period) const {
    return {static_cast<double>(period.start - focus_), static_cast<double>(period.end - focus_)};
  }

  [[nodiscard]] Series series(std::string_view name, std::optional<std::int64_t> gpu, Record Point::*summary,
                              const Field& field, double unit) const {
    Series made{name};
    for (const Point& point : points_) {
      const Reading<Value>& reading = (point.*summary).get(field);
      if (point.gpu == gpu && reading) made.levels.push_back({span_of(point.period), as_number(*reading) / unit});
    }
    return made;
  }

  Second focus_;
  history::Recalled machine_{};
  Period period_;
  TimeAxis axis_{};
  std::vector<Point> points_;
};

}  // namespace

Html history_charts(history::Reader& reader, const history::ChosenGpus& gpus, const ChartFocus& focus,
                    const std::vector<Event>& events) {
  const Timeline timeline(reader, focus.time);
  Html section = timeline.marks(events, focus);
  for (const Gpu& gpu : timeline.machine().snapshot.gpus) {
    if (focus.gpu ? focus.gpu == gpu.index() : gpus.has(gpu.index(), gpu.id().uuid))
      section += timeline.drawn(formatted("GPU {}: {}", gpu.index(), gpu_name(gpu)), timeline.charts_of(gpu));
  }
  section += timeline.drawn("The host", timeline.charts_of_the_host());
  if (timeline.machine().is_minute)
    section +=
        Html::element(R"(p class="faint")", "Each step is a minute's mean, or for memory and temperature its maximum.");
  return section;
}

}  // namespace gpufacts
