#include "formats/trace_json.hpp"

#include <cmath>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "formats/json_object.hpp"

namespace gpufacts {
namespace {

/// The command's track. The GPUs' follow it.
constexpr std::int64_t command_track = 1;
/// Added to a PID, so that a process's track is no GPU's.
constexpr std::int64_t first_process_track = 10'000'000;
/// Kernels have lanes of their own below a GPU's track.
constexpr std::int64_t first_stream_lane = 100'000;
/// Added to a PID, for the track of its regions.
constexpr std::int64_t first_region_track = 20'000'000;
constexpr std::size_t usual_event_bytes = 140;

/// Each event becomes text at once, since a tree of them all would take ten times the memory.
class Events {
 public:
  explicit Events(std::size_t expected_count) {
    text_.reserve(expected_count * usual_event_bytes);
    text_ += R"({"traceEvents": [)";
  }
  void push_back(const Json& event) {
    if (text_.back() != '[') text_ += ",\n";
    text_ += json_text(event, Layout::one_line);
  }
  std::string finish(double start) && {
    text_ += formatted(R"(], "displayTimeUnit": "ms", "otherData": {{"monotonic_start": {:.9f}}}}})", start) + "\n";
    return std::move(text_);
  }

 private:
  std::string text_;
};

struct Lane {
  std::int64_t track;
  std::int64_t thread = track;
};

JsonObject trace_event(std::string_view phase, std::string_view name, Lane lane) {
  JsonObject event;
  event.add("ph", phase).add("name", name).add("pid", lane.track).add("tid", lane.thread);
  return event;
}

Json title(std::string_view of_what, Lane lane, const std::string& text) {
  return trace_event("M", of_what, lane).add("ts", 0).add("args", JsonObject().add("name", text).done()).done();
}

Json track_title(std::int64_t track, const std::string& text) { return title("process_name", {track}, text); }

Json slice(std::int64_t track, std::string_view name, double start, double seconds) {
  return trace_event("X", name, {track})
      .add("ts", std::llround(1e6 * start))
      .add("dur", std::llround(1e6 * seconds))
      .done();
}

/// To the nanosecond, since kernels follow each other within a microsecond.
Json fine_slice(Lane lane, std::string_view name, std::string_view category, double start, double seconds) {
  const auto microseconds = [](double time) { return std::round(1e9 * time) / 1e3; };
  return trace_event("X", name, lane)
      .add("cat", category)
      .add("ts", microseconds(start))
      .add("dur", microseconds(seconds))
      .done();
}

Json counter(std::int64_t track, std::string_view name, std::string_view unit, double time, double value) {
  const Json reading = JsonObject().add(unit, std::round(value * 100) / 100).done();
  return trace_event("C", name, {track}).add("ts", std::llround(1e6 * time)).add("args", reading).done();
}

std::int64_t track_of_gpu(std::int64_t index) { return command_track + 1 + index; }

void add_host_counters(Events& events, const HostUse& host) {
  for (const HostStretch& stretch : host.stretches) {
    const auto count = [&](std::string_view name, std::string_view unit, double sum) {
      events.push_back(counter(command_track, name, unit, stretch.start, sum / stretch.seconds()));
    };
    count("cpu.main", "cores", stretch.main_cpu);
    count("cpu.workers", "cores", stretch.worker_cpu);
    count("cpu.compilers", "cores", stretch.compiler_cpu);
    count("workers", "processes", stretch.worker_seconds);
    count("waiting_for_disk", "processes", stretch.disk_wait_seconds);
    count("read", "B/s", stretch.bytes_read);
    count("written", "B/s", stretch.bytes_written);
  }
}

void add_traced(Events& events, const TraceEvents& traced) {
  std::map<std::tuple<std::int32_t, std::int32_t, std::uint32_t>, Lane> lanes;
  for (const TracedKernel& kernel : traced.kernels) {
    const Lane next{track_of_gpu(kernel.gpu), first_stream_lane + std::ssize(lanes)};
    const auto [lane, is_new] = lanes.try_emplace({kernel.gpu, kernel.pid, kernel.stream}, next);
    if (is_new) events.push_back(title("thread_name", next, formatted("PID {}, stream {}", kernel.pid, kernel.stream)));
    const KernelKind& kind = traced.kinds.at(kernel.kind);
    events.push_back(fine_slice(lane->second, kind.name, id_of(kind.kernel_class), kernel.start, kernel.seconds));
  }
  std::set<std::int64_t> titled;
  for (const TracedRange& range : traced.ranges) {
    // Viewers take a thread's id for 32 bits.
    const Lane lane{first_process_track + range.pid, range.thread % INT32_MAX};
    if (titled.insert(range.pid).second)
      events.push_back(track_title(lane.track, formatted("NVTX of PID {}", range.pid)));
    events.push_back(fine_slice(lane, range.name, "nvtx", range.span.start, range.span.seconds()));
  }
}

/// Each name has a lane, since regions need not nest.
void add_regions(Events& events, const std::deque<TracedRange>& regions) {
  std::map<std::int64_t, std::map<std::string_view, Lane>> lanes;
  for (const TracedRange& region : regions) {
    auto& of_process = lanes[region.pid];
    const Lane next{first_region_track + region.pid, 1 + std::ssize(of_process)};
    if (of_process.empty()) events.push_back(track_title(next.track, formatted("Regions of PID {}", region.pid)));
    const auto [lane, is_new] = of_process.try_emplace(region.name, next);
    if (is_new) events.push_back(title("thread_name", next, region.name));
    events.push_back(fine_slice(lane->second, region.name, "region", region.span.start, region.span.seconds()));
  }
}

void add_gpu_track(Events& events, const Recording& recording) {
  const std::int64_t track = track_of_gpu(recording.gpu.index());
  events.push_back(
      track_title(track, formatted("GPU {}: {}", recording.gpu.index(), recording.gpu.text("name").value_or(""))));
  const auto count = [&](std::string_view name, Unit unit, double seconds, const std::optional<double>& value) {
    if (value) events.push_back(counter(track, name, symbol_of(unit), seconds, *value));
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

std::string trace_text(const Run& run) {
  Events events(run.profile ? run.profile->events.kernels.size() + run.profile->events.ranges.size() : 0);
  events.push_back(track_title(command_track, "Command"));
  const std::string command = run.command.empty() ? "watched" : valid_utf8(join(run.command, " "));
  events.push_back(slice(command_track, command, 0, run.duration));
  for (const RunGpu& gpu : run.gpus) add_gpu_track(events, gpu.recording);
  add_host_counters(events, run.host);
  if (run.profile) {
    add_traced(events, run.profile->events);
    add_regions(events, run.profile->events.regions);
  }
  return std::move(events).finish(run.start);
}

}  // namespace gpufacts
