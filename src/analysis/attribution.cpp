#include "analysis/attribution.hpp"

#include <algorithm>

#include "analysis/working_span.hpp"
#include "base/format.hpp"

namespace gpufacts {
namespace {

/// A program takes about this long to start CUDA, so none can come and go in a shorter gap of the process list.
constexpr double longest_harmless_gap = 0.5;

Reading<Interval> working_span_of(const WorkingSpan& work) {
  if (work.has_work()) return work.span();
  const Recording& recording = work.recording();
  if (work.was_idle()) return Missing{Reason::no_data, "the GPU did no work"};
  return why_missing(recording.integral(recording.whole(), GpuKey("utilization.gpu")))
      .value_or(Missing{Reason::no_data, "the GPU did no work while it was measured"});
}

void attribute_to_command(RunGpu& gpu, const WorkingSpan& work, bool is_hidden) {
  const Recording& recording = gpu.recording;
  const std::vector<SeenProcess> processes = recording.processes.value_or({});
  const auto count = [&](SeenProcess::Owner owner) {
    return std::ranges::count(processes, owner, &SeenProcess::owner);
  };
  const auto cannot_tell = [](std::string why) { return Missing{Reason::no_data, std::move(why)}; };

  // The command may have changed its own environment, so a process of its own comes first.
  if (count(SeenProcess::Owner::us) > 0) {
    gpu.used_by_command = true;
  } else if (is_hidden) {
    gpu.used_by_command = false;
    gpu.left_out = "hidden from the command by CUDA_VISIBLE_DEVICES";
  } else if (count(SeenProcess::Owner::unknown) > 0) {
    gpu.used_by_command = cannot_tell("its processes may or may not be the command's");
  } else if (work.was_idle()) {
    gpu.used_by_command = false;
  } else if (!recording.processes) {
    gpu.used_by_command = recording.processes.missing();
  } else if (recording.seconds_without(process_list) > longest_harmless_gap) {
    gpu.used_by_command = cannot_tell("its processes could not be listed for part of the run");
  } else if (processes.empty()) {
    gpu.used_by_command = cannot_tell("the driver lists no process on it");
  } else {
    gpu.used_by_command = false;
    gpu.left_out = formatted("in use by someone else: {}{}", pid_and_name(processes.front().process),
                             processes.size() > 1 ? formatted(" and {} more", processes.size() - 1) : "");
  }
}

}  // namespace

RunGpu attributed(Recording recording, bool has_command, bool is_hidden_from_command) {
  RunGpu gpu{.recording = std::move(recording), .used_by_command = Missing{Reason::no_data, "there was no command"}};
  const WorkingSpan work(gpu.recording);
  gpu.working = working_span_of(work);
  if (has_command) attribute_to_command(gpu, work, is_hidden_from_command);
  return gpu;
}

}  // namespace gpufacts
