#include "nvidia/stream_count.hpp"

#include <mutex>

#include "nvidia/cuda.hpp"
#include "os/per_process.hpp"

namespace gpufacts::nvidia {
namespace {

/// The driver takes these for its first context. Asking for the default stream's own number could spoil a capture.
constexpr std::uint64_t numbers_of_the_driver = 12;

struct StreamCount {
  std::mutex mutex;
  std::uint64_t ours = 0;
  /// As of the last look.
  std::uint64_t of_the_program = 0;

  Reading<cuda::Stream> make(unsigned flags) {
    Reading<cuda::Stream> stream = cuda::get(cuda::StreamCreate, flags);
    if (stream) ++ours;
    return stream;
  }
};

}  // namespace

Reading<cuda::Stream> make_own_stream(unsigned flags) {
  auto& streams = per_process<StreamCount>();
  const std::lock_guard lock(streams.mutex);
  return streams.make(flags);
}

bool program_has_more_streams_than(std::uint64_t count) {
  auto& streams = per_process<StreamCount>();
  const std::lock_guard lock(streams.mutex);
  if (streams.of_the_program > count) return true;
  const Reading<cuda::Stream> probe = streams.make(cuda::non_blocking_stream);
  if (!probe) return true;
  unsigned long long number = 0;
  const int status = cuda::call(cuda::StreamGetId, *probe, &number);
  cuda::call(cuda::StreamDestroy_v2, *probe);
  if (status != cuda::success || number < numbers_of_the_driver + streams.ours) return true;
  streams.of_the_program = number - numbers_of_the_driver - streams.ours;
  return streams.of_the_program > count;
}

}  // namespace gpufacts::nvidia
