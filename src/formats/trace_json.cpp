#include "formats/trace_json.hpp"

#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "formats/json_object.hpp"

namespace gpufacts {
namespace {

/// The command's track. The GPUs' follow it.
constexpr std::int64_t command_track = 1;

JsonObject trace_event(std::string_view phase, std::string_view name, std::int64_t track, double seconds) {
  JsonObject event;
  event.add("ph", phase).add("name", name).add("pid", track).add("tid", track).add("ts", std::llround(1e6 * seconds));
  return event;
}

Json track_title(std::int64_t track, const std::string& title) {
  return trace_event("M", "process_name", track, 0).add("args", JsonObject().add("name", title).done()).done();
}

Json slice(std::int64_t track, std::string_view name, double start, double seconds) {
  return trace_event("X", name, track, start).add("dur", std::llround(1e6 * seconds)).done();
}

void add_gpu_track(Json::Array& events, const Recording& recording) {
  const std::int64_t track = command_track + 1 + recording.gpu.index();
  events.push_back(
      track_title(track, formatted("GPU {}: {}", recording.gpu.index(), recording.gpu.text("name").value_or(""))));
  const auto count = [&](std::string_view name, Unit unit, double seconds, const std::optional<double>& value) {
    if (!value) return;
    const Json reading = JsonObject().add(symbol_of(unit), std::round(*value * 100) / 100).done();
    events.push_back(trace_event("C", name, track, seconds).add("args", reading).done());
  };
  for (const PowerStep& step : recording.power_steps) count("power", Unit::watts, step.start, step.watts);
  for (const Stretch& stretch : recording.stretches) {
    const Sums& sums = stretch.sums;
    for (const Field* field : averaged_fields) count(field->name, field->unit, stretch.start, sums.of(*field).mean());
    for (const auto& [name, sum] : {std::pair{"throttled", sums.throttled},
                                    {"throttled.power", sums.throttled_by_power},
                                    {"throttled.thermal", sums.throttled_by_heat}}) {
      if (const auto share = sum.mean()) count(name, Unit::percent, stretch.start, 100 * *share);
    }
    count("memory.used", Unit::bytes, stretch.start, stretch.peak_memory);
    count("temperature.gpu", Unit::celsius, stretch.start, stretch.hottest);
  }
  // A viewer draws a counter's last value on through a gap, so the gap must be marked.
  for (const Outage& outage : recording.outages) {
    const std::string message = outage.as_problem(recording.gpu.index()).message;
    events.push_back(slice(track, message, outage.start, outage.spells == 1 ? outage.seconds : 0));
  }
}

}  // namespace

Json to_trace(const Run& run) {
  const std::string title = run.command.empty() ? "watched" : valid_utf8(join(run.command, " "));
  Json::Array events{track_title(command_track, "Command"), slice(command_track, title, 0, run.duration)};
  for (const RunGpu& gpu : run.gpus) add_gpu_track(events, gpu.recording);
  return JsonObject().add("traceEvents", std::move(events)).add("displayTimeUnit", "ms").done();
}

}  // namespace gpufacts
