#pragma once

#include "bench/memory_kernels.hpp"
#include "bench/tally.hpp"
#include "nvidia/cuda_handles.hpp"

namespace gpufacts::bench {

/// Memory on a GPU, in whole chunks.
struct Buffer {
  explicit Buffer(std::size_t at_most) : bytes(at_most / chunk_bytes * chunk_bytes), memory(cuda::allocate(bytes)) {}
  [[nodiscard]] cuda::Address address() const { return memory.get(); }

  std::size_t bytes;
  cuda::Owned<cuda::Address> memory;
};

/// One GPU made ready for work on the calling thread: its context, a stopwatch, a tally and the memory kernels.
class GpuContext {
 public:
  explicit GpuContext(int cuda_ordinal);

  [[nodiscard]] const cuda::ContextHold& context() const { return context_; }
  [[nodiscard]] unsigned sms() const { return sms_; }
  [[nodiscard]] cuda::Address tally() const { return tally_.get(); }

  struct Timed {
    double seconds;
    Tally tally;
  };
  /// Clears the tally, times what the function enqueues, and waits for it.
  Timed run(const std::function<void()>& enqueue) const;

  // These only enqueue.
  void fill(const Buffer& buffer, Pattern pattern) const { launch_over(fill_, buffer, pattern); }
  void scan(const Buffer& buffer, Pattern pattern) const { launch_over(scan_, buffer, pattern); }
  void count() const;

  /// Of a buffer that should hold the pattern.
  [[nodiscard]] std::uint64_t wrong_words(const Buffer& buffer, Pattern pattern) const;

 private:
  void launch_over(cuda::Kernel kernel, const Buffer& buffer, Pattern pattern) const;

  cuda::ContextHold context_;
  unsigned sms_;
  cuda::Stopwatch stopwatch_;
  cuda::Owned<cuda::Address> tally_ = cuda::allocate(sizeof(Tally));
  cuda::Program program_{memory_ptx()};
  cuda::Kernel fill_ = program_.kernel("fill");
  cuda::Kernel scan_ = program_.kernel("scan");
  cuda::Kernel count_ = program_.kernel("count");
};

}  // namespace gpufacts::bench
