#include "nvidia/capture_watch.hpp"

#include <mutex>

#include "nvidia/cuda.hpp"
#include "os/other_threads.hpp"
#include "os/per_process.hpp"
#include "os/threads.hpp"

namespace gpufacts::nvidia {
namespace {

/// The driver's threads run the program's host functions, but those may not call CUDA.
bool cannot_capture(std::string_view thread) {
  constexpr std::string_view example = "cuda00001400006";
  const bool is_numbered_by_cuda = thread.starts_with("cuda0") && thread.size() == example.size();
  return is_numbered_by_cuda || thread == "cuda-EvtHandlr" || thread == name_of_workers || thread == name_of_samplers;
}

struct ProgramThreads {
  std::mutex mutex;
  OtherThreads others{cannot_capture};
};

struct CaptureCount {
  std::uint64_t ours = 0;
  bool has_others = false;
};

/// Of an empty capture.
std::optional<std::uint64_t> next_capture_id(cuda::Stream stream) {
  if (cuda::call(cuda::StreamBeginCapture_v2, stream, cuda::relaxed_capture_mode) != cuda::success) return std::nullopt;
  int state = 0;
  std::uint64_t id = 0;
  const int status = cuda::call(cuda::StreamGetCaptureInfo, stream, &state, &id);
  cuda::Graph graph = nullptr;
  if (cuda::call(cuda::StreamEndCapture, stream, &graph) == cuda::success) cuda::call(cuda::GraphDestroy, graph);
  return status == cuda::success ? std::optional(id) : std::nullopt;
}

}  // namespace

bool program_has_one_thread() {
  auto& threads = per_process<ProgramThreads>();
  const std::lock_guard lock(threads.mutex);
  return threads.others.are_all_helpers();
}

// The driver numbers a process's captures from 1, so any that was not ours leaves a gap.
bool program_has_ever_captured(cuda::Stream stream) {
  auto& count = per_process<CaptureCount>();
  count.has_others = count.has_others || next_capture_id(stream) != ++count.ours;
  return count.has_others;
}

}  // namespace gpufacts::nvidia
