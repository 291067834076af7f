#include "report/history_report.hpp"

#include "base/format.hpp"
#include "history/recordings.hpp"
#include "history/redaction.hpp"
#include "report/plot.hpp"
#include "views/events.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {

using history::Event;
using history::Period;
using history::Point;
using history::Second;

constexpr std::size_t most_timelines = 6;
constexpr std::size_t most_events_listed = 1000;
constexpr Second seconds_before = 300;
constexpr Second seconds_after = 120;
/// Where only minutes are left, a timeline is this much longer.
constexpr Second interval_for_minutes = 6;

/// What a timeline is around.
struct Focus {
  Second time;
  std::optional<std::int64_t> gpu;
  std::string title;
};

// Among events that are equally grave, an end says more than a start, and a newer one more than an older.
std::vector<Focus> gravest_of(std::vector<Event> events) {
  std::ranges::sort(events, std::greater(), [](const Event& event) {
    return std::tuple(event.severity, event.id != history::event_id::process_start, event.time);
  });
  std::vector<Focus> chosen;
  for (const Event& event : events) {
    const Second time = history::second_of(event.time);
    const auto shows_it = [&](const Focus& focus) {
      return (!focus.gpu || focus.gpu == event.gpu) && time >= focus.time - seconds_before &&
             time <= focus.time + seconds_after;
    };
    const bool is_filler = event.severity == history::Severity::info && events.front().severity != event.severity;
    if (chosen.size() == most_timelines || is_filler) break;
    if (std::ranges::none_of(chosen, shows_it)) chosen.push_back({time, event.gpu, event.message});
  }
  std::ranges::sort(chosen, {}, &Focus::time);
  return chosen;
}

// No number of routine events pushes a failure off the page.
std::vector<Event> events_to_list(std::vector<Event> events) {
  if (events.size() <= most_events_listed) return events;
  std::ranges::stable_sort(events, {}, &Event::severity);
  events.erase(events.begin(), events.end() - most_events_listed);
  std::ranges::stable_sort(events, {}, &Event::time);
  return events;
}

Html event_table(const std::vector<Event>& events) {
  constexpr std::array openings{"span", R"(span class="warn")", R"(span class="fail")"};
  std::vector<std::vector<Html>> rows;
  for (const Event& event : events) {
    Html account = account_of(event);
    if (!event.advice.empty()) account += Html::element(R"(div class="faint")", event.advice);
    rows.push_back({Html::element("code", local_date_and_time(event.time)), Html::element("span", place_of(event)),
                    Html::element(openings.at(static_cast<std::size_t>(event.severity)), event.id), account});
  }
  return rows.empty() ? Html::element("p", "There are no events.")
                      : html_table({"Time", "GPU", "Event", "What happened"}, rows);
}

class Timeline {
 public:
  Timeline(history::Reader& reader, Second focus) : focus_(focus) {
    const Second shown = history::recorded_up_to(reader.database(), focus).value_or(reader.extent().start);
    machine_ = reader.at(shown);
    const Second interval = machine_.is_minute ? interval_for_minutes : 1;
    period_ = {std::min(std::max(focus - interval * seconds_before, reader.extent().start), focus),
               std::max(std::min(focus + interval * seconds_after, reader.extent().end), focus + 1)};
    axis_ = {.seconds = static_cast<double>(period_.seconds()),
             .shown = span_of(period_),
             .most_levels = seconds_before + seconds_after};
    points_ = history::timeline(reader.database(), FieldSet::all_but(plain), period_, 1);
  }

  [[nodiscard]] const history::Recalled& machine() const { return machine_; }
  [[nodiscard]] Period period() const { return period_; }

  [[nodiscard]] Html marks(const std::vector<Event>& events) const {
    /// Of the axis, so that an event without a length can be seen.
    constexpr double narrowest_share = 0.004;
    std::vector<Marks> rows;
    for (const Event& event : events) {
      auto row = std::ranges::find(rows, event.id, &Marks::name);
      if (row == rows.end()) row = rows.insert(row, {event.id, {}});
      const auto start = static_cast<double>(history::second_of(event.time) - focus_);
      row->spans.push_back({start, start + std::max(event.seconds.value_or(0), narrowest_share * axis_.seconds)});
    }
    return mark_chart("Events", axis_, rows);
  }

  [[nodiscard]] Html charts(const Gpu& gpu) const {
    const auto means = [&](std::string_view name, GpuKey key, double unit = 1) {
      return series(name, gpu.index(), &Point::mean, key, unit);
    };
    const auto peaks = [&](std::string_view name, GpuKey key, double unit = 1) {
      return series(name, gpu.index(), &Point::highest, key, unit);
    };
    const auto limit = [&](std::string_view name, GpuKey key, double unit) {
      return gpu[key] ? Series{name, {{axis_.shown, *gpu.number(key) / unit}}} : Series{name};
    };
    return Html::element("h3", formatted("GPU {}: {}", gpu.index(), gpu_name(gpu))) +
           line_chart("Memory, GiB", axis_, 1,
                      {peaks("used", "memory.used", gibibyte), limit("total", "memory.total", gibibyte)}) +
           line_chart("Activity, %", axis_, 100,
                      {means("SM", "activity.sm"), means("tensor", "activity.tensor"),
                       means("memory", "activity.memory"), means("utilisation", "utilization.gpu")}) +
           line_chart("Power, W", axis_, 10, {means("draw", "power.draw"), limit("limit", "enforced.power.limit", 1)}) +
           line_chart("Temperature, °C", axis_, 80,
                      {peaks("chip", "temperature.gpu"), peaks("memory", "temperature.memory")}) +
           line_chart("SM clock, MHz", axis_, 100, {means("", "clocks.current.sm", 1e6)});
  }

  [[nodiscard]] Html host_charts() const {
    return line_chart("The host's CPU, %", axis_, 100,
                      {series("", {}, &Point::mean, SystemKey("host.utilization.cpu"), 1)}) +
           line_chart("The host's memory, GiB", axis_, 1,
                      {series("", {}, &Point::highest, SystemKey("host.memory.used"), gibibyte)});
  }

 private:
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

Html timeline_section(history::Reader& reader, const history::ChosenGpus& gpus, const Focus& focus,
                      Redactor& redactor) {
  const Timeline timeline(reader, focus.time);
  std::vector<Event> events = reader.events(timeline.period(), gpus);
  std::erase_if(events, [&](const Event& event) { return focus.gpu && event.gpu && event.gpu != focus.gpu; });
  hide_in(events, redactor);
  Html section = Html::element("h2", "Around " + history::local_text(focus.time)) + Html::element("p", focus.title) +
                 Html::element(R"(p class="faint")", timeline.machine().is_minute
                                                         ? "The charts count seconds from that time. Each step is a "
                                                           "minute's mean, or for memory and temperature its maximum."
                                                         : "The charts count seconds from that time.") +
                 timeline.marks(events);
  for (const Gpu& gpu : timeline.machine().snapshot.gpus) {
    if (focus.gpu ? focus.gpu == gpu.index() : gpus.has(gpu.index(), gpu.id().uuid)) section += timeline.charts(gpu);
  }
  return section + timeline.host_charts();
}

}  // namespace

std::string history_report(history::Reader& reader, const history::ChosenGpus& gpus, const std::vector<Event>& events,
                           std::optional<WallTime> at, Redactor& redactor) {
  const Second last = reader.recorded_second({});
  std::vector<Focus> foci = at ? std::vector<Focus>{{reader.recorded_second(at), {}, ""}} : gravest_of(events);
  if (foci.empty()) foci.push_back({last, {}, "The end of the recording"});

  Snapshot machine = reader.at(last).snapshot;
  redactor.hide_in(machine);
  const std::string host = machine.system.text("host.name").value_or("the machine");
  Html body = Html::element("h1", "What happened on " + host) +
              Html::element("p", formatted("The history covers {} to {}. Times are local. In UTC, it ends at {}.",
                                           history::local_text(reader.extent().start),
                                           history::local_text(reader.extent().end - 1),
                                           utc_seconds(history::wall_time_at(reader.extent().end - 1))));
  for (const Focus& focus : foci) body += timeline_section(reader, gpus, focus, redactor);
  const std::vector<Event> listed = events_to_list(events);
  body += Html::element("h2", listed.size() < events.size()
                                  ? formatted("The gravest and latest {} of {} events", listed.size(), events.size())
                                  : "Events");
  body += event_table(listed);
  return body.page("gpufacts history");
}

}  // namespace gpufacts
