#include "formats/trace_json.hpp"

#include <cmath>
#include <set>
#include <span>

#include "analysis/folded_stacks.hpp"
#include "analysis/places.hpp"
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
/// Added to a PID, for the track of its Python stacks.
constexpr std::int64_t first_python_track = 30'000'000;
constexpr std::size_t usual_event_bytes = 180;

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
JsonObject fine_slice(Lane lane, std::string_view name, std::string_view category, double start, double seconds) {
  const auto microseconds = [](double time) { return std::round(1e9 * time) / 1e3; };
  return trace_event("X", name, lane)
      .add("cat", category)
      .add("ts", microseconds(start))
      .add("dur", microseconds(seconds));
}

Json counter(std::int64_t track, std::string_view name, std::string_view unit, double time, double value) {
  const Json reading = JsonObject().add(unit, std::round(value * 100) / 100).done();
  return trace_event("C", name, {track}).add("ts", std::llround(1e6 * time)).add("args", reading).done();
}

std::int64_t track_of_gpu(std::int64_t index) { return command_track + 1 + index; }

void add_host_counters(Events& events, const HostUse& host) {
  for (const HostInterval& interval : host.intervals) {
    const auto count = [&](std::string_view name, std::string_view unit, double sum) {
      events.push_back(counter(command_track, name, unit, interval.start, sum / interval.seconds()));
    };
    count("cpu.main", "cores", interval.main_cpu);
    count("cpu.workers", "cores", interval.worker_cpu);
    count("cpu.compilers", "cores", interval.compiler_cpu);
    count("workers", "processes", interval.worker_seconds);
    count("waiting_for_disk", "processes", interval.disk_wait_seconds);
    count("read", "B/s", interval.bytes_read);
    count("written", "B/s", interval.bytes_written);
  }
}

/// The lanes that have their titles. A process with several GPUs comes once for each, and shares its own tracks.
struct Lanes {
  std::int64_t next_stream = first_stream_lane;
  std::set<std::int64_t> titled_tracks{};
  std::map<std::int64_t, std::map<std::string_view, Lane>> regions{};
};

void add_kernels(Events& events, const TracedProcess& process, Lanes& all) {
  std::map<std::uint32_t, Lane> lanes;
  for (const TracedKernel& kernel : process.events.kernels) {
    const auto [lane, is_new] = lanes.try_emplace(kernel.stream, Lane{track_of_gpu(process.gpu), all.next_stream});
    if (is_new) {
      events.push_back(title("thread_name", lane->second, formatted("PID {}, stream {}", process.pid, kernel.stream)));
      ++all.next_stream;
    }
    const KernelKind& kind = process.events.kinds.at(kernel.kind);
    JsonObject slice = fine_slice(lane->second, kind.name, id_of(kind.kernel_class), kernel.start, kernel.seconds);
    if (const Place place = place_of(process.stacks, kernel.stack); !place.file.empty()) {
      JsonObject lines;
      lines.add("line", place.short_name());
      if (place.called_from) lines.add("called_from", place.called_from->short_name());
      slice.add("args", lines.done());
    }
    events.push_back(slice.done());
  }
}

void add_ranges(Events& events, const TracedProcess& process, Lanes& all) {
  for (const TracedRange& range : process.events.ranges) {
    // Viewers take a thread's id for 32 bits.
    const Lane lane{first_process_track + process.pid, range.thread % INT32_MAX};
    if (all.titled_tracks.insert(lane.track).second)
      events.push_back(track_title(lane.track, formatted("NVTX of PID {}", process.pid)));
    events.push_back(fine_slice(lane, range.name, "nvtx", range.span.start, range.span.seconds()).done());
  }
}

/// Each name has a lane, since regions need not nest.
void add_regions(Events& events, const TracedProcess& process, Lanes& all) {
  auto& lanes = all.regions[process.pid];
  for (const TracedRange& region : process.events.regions) {
    const Lane next{first_region_track + process.pid, 1 + std::ssize(lanes)};
    if (lanes.empty()) events.push_back(track_title(next.track, formatted("Regions of PID {}", process.pid)));
    const auto [lane, is_new] = lanes.try_emplace(region.name, next);
    if (is_new) events.push_back(title("thread_name", next, region.name));
    events.push_back(fine_slice(lane->second, region.name, "region", region.span.start, region.span.seconds()).done());
  }
}

/// A frame is one slice for as long as samples in a row have it. Whole microseconds keep the slices nested exactly.
void add_python_stacks(Events& events, const TracedProcess& process, Lanes& all) {
  constexpr std::int64_t longest_gap_microseconds = 1000;
  if (process.events.samples.empty()) return;
  const Lane lane{first_python_track + process.pid, 1 + process.gpu};
  if (all.titled_tracks.insert(lane.track).second)
    events.push_back(track_title(lane.track, formatted("Python of PID {}", process.pid)));
  events.push_back(title("thread_name", lane, formatted("The thread that feeds GPU {}", process.gpu)));

  struct Slice {
    StackId frame;
    std::int64_t start;
    std::int64_t end = 0;
  };
  // In the order of their starts, the outer first, which tells a viewer which of two equal slices is the caller.
  std::vector<Slice> slices;
  std::vector<std::size_t> open;
  std::int64_t reached = std::numeric_limits<std::int64_t>::min() / 2;
  for (const TracedSample& sample : process.events.samples) {
    const std::int64_t start = std::max<std::int64_t>(std::llround(1e6 * sample.span.start), reached);
    const std::vector<StackId> path = folded_path(process.stacks, sample.stack);
    std::size_t kept = 0;
    const bool follows = start - reached <= longest_gap_microseconds;
    while (follows && kept < std::min(open.size(), path.size()) && slices[open[kept]].frame == path[kept]) ++kept;
    open.resize(kept);
    for (std::size_t depth = kept; depth < path.size(); ++depth) {
      open.push_back(slices.size());
      slices.push_back({.frame = path[depth], .start = start});
    }
    reached = std::max<std::int64_t>(std::llround(1e6 * sample.span.end), start);
    for (const std::size_t place : open) slices[place].end = reached;
  }
  for (const Slice& slice : slices) {
    JsonObject event = trace_event("X", valid_utf8(frame_label(process.stacks.frames.at(slice.frame))), lane);
    events.push_back(event.add("cat", "python").add("ts", slice.start).add("dur", slice.end - slice.start).done());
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
  for (const Interval& interval : recording.intervals) {
    const Sums& sums = interval.sums;
    for (const Field* field : averaged_fields) count(field->name, field->unit, interval.start, sums.of(*field).mean());
    for (const auto& [name, sum] : {std::pair{"throttled", sums.throttled},
                                    {"throttled.power", sums.throttled_by_power},
                                    {"throttled.thermal", sums.throttled_by_heat}}) {
      if (const auto share = sum.mean()) count(name, Unit::percent, interval.start, 100 * *share);
    }
    count("memory.used", Unit::bytes, interval.start, interval.peak_memory);
    count("temperature.gpu", Unit::celsius, interval.start, interval.hottest);
  }
  // A viewer draws a counter's last value on through a gap, so the gap must be marked.
  for (const Outage& outage : recording.outages) {
    const std::string message = outage.as_problem(recording.gpu.index()).message;
    events.push_back(slice(track, message, outage.start, outage.spells == 1 ? outage.seconds : 0));
  }
}

}  // namespace

std::string trace_text(const Run& run) {
  const std::span<const TracedProcess> processes =
      run.profile ? run.profile->processes : std::span<const TracedProcess>();
  std::size_t count = 0;
  for (const TracedProcess& process : processes) count += process.events.kernels.size() + process.events.ranges.size();
  Events events(count);
  events.push_back(track_title(command_track, "Command"));
  const std::string command = run.command.empty() ? "watched" : valid_utf8(join(run.command, " "));
  events.push_back(slice(command_track, command, 0, run.duration));
  for (const RunGpu& gpu : run.gpus) add_gpu_track(events, gpu.recording);
  add_host_counters(events, run.host);
  Lanes lanes;
  for (const TracedProcess& process : processes) {
    for (const auto add : {add_kernels, add_ranges, add_regions, add_python_stacks}) add(events, process, lanes);
  }
  if (run.profile) {
    for (const TracedProcess& process : run.profile->with_only_regions) add_regions(events, process, lanes);
  }
  return std::move(events).finish(run.start);
}

}  // namespace gpufacts
