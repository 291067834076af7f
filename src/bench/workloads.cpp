#include "bench/workloads.hpp"

#include <atomic>
#include <span>

#include "bench/math_kernel.hpp"

namespace gpufacts::bench {
namespace {

// Never the same twice, so that what an earlier test left in memory cannot pass.
Pattern new_pattern() {
  static std::atomic<std::uint64_t> next_seed{1};
  return Pattern::random(next_seed++);
}

Rig::Timed run_often(const Rig& rig, std::uint64_t times, const std::function<void()>& enqueue) {
  return rig.run([&] {
    for (std::uint64_t i = 0; i < times; ++i) enqueue();
  });
}

class Math : public Workload {
 public:
  Math(const Rig& rig, const MathVariant& variant, const MathProblem& problem)
      : rig_(rig),
        variant_(variant),
        program_(math_ptx(variant)),
        inputs_(cuda::allocate(problem.inputs.size())),
        checksum_(problem.checksum) {
    cuda::must(cuda::MemcpyHtoD_v2, inputs_.get(), problem.inputs.data(), problem.inputs.size());
  }

  Shot shoot(std::uint64_t size) override {
    const std::uint64_t turns = 16 * size;
    const auto [seconds, tally] = rig_.run([&] {
      cuda::launch(kernel_, rig_.sms(), variant_.threads(), {rig_.tally(), inputs_.get(), turns});
    });
    const std::uint64_t copies = std::uint64_t{rig_.sms()} * variant_.copies();
    const std::uint64_t products = copies * (turns * variant_.unrolling() * MathVariant::steps + 1);
    Shot shot{seconds, 2.0 * static_cast<double>(products) * variant_.rows() * variant_.columns() * variant_.depth(),
              tally.checksum() == copies * checksum_, Reason::no_data};
    if (tally.nanoseconds > 0)
      shot.sm_clock = 1e9 * static_cast<double>(tally.cycles) / static_cast<double>(tally.nanoseconds);
    return shot;
  }

 private:
  const Rig& rig_;
  const MathVariant& variant_;
  cuda::Program program_;
  cuda::Kernel kernel_ = program_.kernel("multiply");
  cuda::Owned<cuda::Address> inputs_;
  std::uint64_t checksum_;
};

class Launches : public Workload {
 public:
  explicit Launches(const Rig& rig) : rig_(rig) {}
  Shot shoot(std::uint64_t size) override {
    const auto [seconds, tally] = run_often(rig_, size, [&] { rig_.count(); });
    return {seconds, static_cast<double>(size), tally.checksum() == size};
  }

 private:
  const Rig& rig_;
};

/// Moves a pattern into or out of one buffer.
class Transfer : public Workload {
 public:
  Transfer(const Rig& owner, std::size_t bytes) : rig(owner), buffer(bytes) {}
  Shot shoot(std::uint64_t size) override {
    return {run_often(rig, size, [&] { move(); }).seconds, static_cast<double>(size * traffic())};
  }

 protected:
  virtual void move() = 0;
  [[nodiscard]] virtual std::size_t traffic() const { return buffer.bytes; }

  const Rig& rig;
  const Buffer buffer;
  const Pattern pattern = new_pattern();
};

class Read : public Workload {
 public:
  Read(const Rig& rig, std::size_t bytes) : rig_(rig), buffer_(bytes) { rig_.fill(buffer_, pattern_); }
  Shot shoot(std::uint64_t size) override {
    const auto [seconds, tally] = run_often(rig_, size, [&] { rig_.scan(buffer_, pattern_); });
    return {seconds, static_cast<double>(size * buffer_.bytes),
            tally.wrong_words == 0 && tally.checksum() == size * pattern_.checksum(buffer_.bytes / 8)};
  }

 private:
  const Rig& rig_;
  const Buffer buffer_;
  const Pattern pattern_ = new_pattern();
};

class Write : public Transfer {
 public:
  using Transfer::Transfer;
  void move() override { rig.fill(buffer, pattern); }
  bool left_the_right_data() override { return rig.wrong_words(buffer, pattern) == 0; }
};

class Copy : public Write {
 public:
  Copy(const Rig& owner, std::size_t bytes) : Write(owner, bytes), source_(bytes) { rig.fill(source_, pattern); }
  void move() override {
    cuda::must(cuda::MemcpyDtoDAsync_v2, buffer.address(), source_.address(), buffer.bytes, nullptr);
  }
  [[nodiscard]] std::size_t traffic() const override { return 2 * buffer.bytes; }

 private:
  const Buffer source_;
};

struct HostBuffer {
  explicit HostBuffer(std::size_t bytes)
      : memory(cuda::allocate_pinned(bytes)), words(static_cast<std::uint64_t*>(memory.get()), bytes / 8) {}
  cuda::Owned<void*> memory;
  std::span<std::uint64_t> words;
};

class Upload : public Write {
 public:
  Upload(const Rig& owner, std::size_t bytes) : Write(owner, bytes) {
    for (std::size_t i = 0; i < host_.words.size(); ++i) host_.words[i] = pattern.word(i);
  }
  void move() override {
    cuda::must(cuda::MemcpyHtoDAsync_v2, buffer.address(), host_.memory.get(), buffer.bytes, nullptr);
  }

 private:
  HostBuffer host_{buffer.bytes};
};

class Download : public Transfer {
 public:
  Download(const Rig& owner, std::size_t bytes) : Transfer(owner, bytes) { rig.fill(buffer, pattern); }
  void move() override {
    cuda::must(cuda::MemcpyDtoHAsync_v2, host_.memory.get(), buffer.address(), buffer.bytes, nullptr);
  }
  bool left_the_right_data() override {
    std::uint64_t differences = 0;
    for (std::size_t i = 0; i < host_.words.size(); ++i) differences |= host_.words[i] ^ pattern.word(i);
    return differences == 0;
  }

 private:
  HostBuffer host_{buffer.bytes};
};

class PeerCopy : public Transfer {
 public:
  PeerCopy(const Rig& source, const Rig& destination, std::size_t bytes)
      : Transfer(source, bytes), far_(destination), far_buffer_(on_far_gpu([&] { return Buffer(bytes); })) {
    rig.fill(buffer, pattern);
    // Where it is refused, the driver copies through the host.
    cuda::call(cuda::CtxEnablePeerAccess, far_.context().get(), 0);
  }
  void move() override {
    cuda::must(cuda::MemcpyPeerAsync, far_buffer_.address(), far_.context().get(), buffer.address(),
               rig.context().get(), buffer.bytes, nullptr);
  }
  bool left_the_right_data() override {
    return on_far_gpu([&] { return far_.wrong_words(far_buffer_, pattern); }) == 0;
  }

 private:
  template <class Work>
  std::invoke_result_t<Work> on_far_gpu(Work work) {
    far_.context().make_current();
    auto result = work();
    rig.context().make_current();
    return result;
  }

  const Rig& far_;
  Buffer far_buffer_;
};

}  // namespace

WorkloadPointer math_workload(const Rig& rig, const MathVariant& variant, const MathProblem& problem) {
  return std::make_unique<Math>(rig, variant, problem);
}
WorkloadPointer launch_workload(const Rig& rig) { return std::make_unique<Launches>(rig); }
WorkloadPointer read_workload(const Rig& rig, std::size_t bytes) { return std::make_unique<Read>(rig, bytes); }
WorkloadPointer write_workload(const Rig& rig, std::size_t bytes) { return std::make_unique<Write>(rig, bytes); }
WorkloadPointer copy_workload(const Rig& rig, std::size_t bytes) { return std::make_unique<Copy>(rig, bytes); }
WorkloadPointer upload_workload(const Rig& rig, std::size_t bytes) { return std::make_unique<Upload>(rig, bytes); }
WorkloadPointer download_workload(const Rig& rig, std::size_t bytes) { return std::make_unique<Download>(rig, bytes); }
WorkloadPointer peer_workload(const Rig& source, const Rig& destination, std::size_t bytes) {
  return std::make_unique<PeerCopy>(source, destination, bytes);
}

}  // namespace gpufacts::bench
