#include "bench/gpu_context.hpp"

#include <algorithm>

#include "model/fields.hpp"

namespace gpufacts::bench {
namespace {

unsigned attribute_of(cuda::Device device, GpuKey key) {
  int value = 0;
  cuda::must(cuda::DeviceGetAttribute, &value, static_cast<const Field&>(key).cuda_attribute, device);
  return static_cast<unsigned>(std::max(value, 1));
}

}  // namespace

GpuContext::GpuContext(int cuda_ordinal)
    : context_(cuda_ordinal), sms_(attribute_of(context_.device(), "cuda.multiprocessor_count")) {}

GpuContext::Timed GpuContext::run(const std::function<void()>& enqueue) const {
  cuda::must(cuda::MemsetD8_v2, tally(), 0, sizeof(Tally));
  Timed timed{stopwatch_.time(enqueue), {}};
  cuda::must(cuda::MemcpyDtoH_v2, &timed.tally, tally(), sizeof(Tally));
  return timed;
}

void GpuContext::launch_over(cuda::Kernel kernel, const Buffer& buffer, Pattern pattern) const {
  cuda::launch(kernel, static_cast<unsigned>(buffer.bytes / chunk_bytes), memory_threads,
               {tally(), buffer.address(), pattern.first, pattern.step});
}

void GpuContext::count() const { cuda::launch(count_, 1, 1, {tally()}); }

std::uint64_t GpuContext::wrong_words(const Buffer& buffer, Pattern pattern) const {
  const Tally found = run([&] { scan(buffer, pattern); }).tally;
  // The checksum also shows a scan that did not run, or that misjudged.
  return std::max<std::uint64_t>(found.wrong_words, found.checksum() == pattern.checksum(buffer.bytes / 8) ? 0 : 1);
}

}  // namespace gpufacts::bench
