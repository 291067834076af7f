#pragma once

#include "inject/python_stacks.hpp"
#include "inject/torch_operators.hpp"

namespace gpufacts::inject {

/// While it is on, posts where each call into the driver came from: its Python stack, and in PyTorch its operator. The
/// backward pass has no Python frames, so its calls get the stack of their forward operator. A process has one.
class Labeller {
 public:
  /// On the thread that starts CUDA.
  Labeller(PythonStacks& stacks, Channel& channel);

  /// Safe in a child that was just forked.
  void switch_to(bool is_on) { is_on_ = is_on; }
  /// For regular calls from the tracer's thread, before it switches on.
  void watch_operators(bool is_wanted);
  /// On the thread that made the call. One that took long gets its stack even while labelling is off.
  void label(std::int64_t call, bool took_long);

 private:
  struct OpenOperator;
  struct ThreadState;
  struct ForwardCall {
    std::int64_t sequence_number = -1;
    std::uint64_t thread = 0;
    std::uint32_t stack = 0;
  };

  ThreadState& thread_state();
  void on_start(const torch::OperatorCall& call);
  void on_end(const void* identity, std::span<const torch::Value> outputs);
  /// Nothing in a backward pass whose forward pass was not seen.
  std::optional<std::uint32_t> stack_of(OpenOperator& open, const ThreadState& state);
  std::uint32_t id_of(const OpenOperator& open, std::string_view outer, std::span<const torch::Value> outputs);

  PythonStacks& stacks_;
  Channel& channel_;
  std::atomic<bool> is_on_{false};
  /// Counts the times that it was switched on, since what a thread knew before no longer holds.
  std::atomic<std::uint32_t> generation_{0};
  /// PyTorch is looked into only while the program is known to be at work.
  enum class Torch : std::uint8_t { not_loaded, loaded, at_work, probed };
  std::atomic<Torch> torch_;
  bool is_watching_ = false;

  std::mutex mutex_;                        // for the rest
  std::vector<ForwardCall> forward_calls_;  // a ring, by sequence number and thread
  Ids operators_;
};

}  // namespace gpufacts::inject
