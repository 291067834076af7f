#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace gpufacts::inject::torch {

/// A c10::IValue.
struct Value {
  std::int64_t payload;
  std::uint32_t tag;
};

/// One call of an operator, or of a node of the backward pass. It is valid only during the observer's function.
struct OperatorCall {
  const void* identity;
  std::string_view name;
  /// A backward node has that of its forward operator. Negative where no gradient is recorded.
  std::int64_t sequence_number;
  /// Each thread counts for itself. A backward node has that of its forward operator.
  std::uint64_t thread;
  bool is_backward_node;
  std::span<const Value> inputs;
};

/// Its functions run on the program's threads, and must not throw.
struct Observer {
  void (*on_start)(const OperatorCall& call);
  void (*on_end)(const void* identity, std::span<const Value> outputs);
};

enum class Support : std::uint8_t { unknown_layout, without_sizes, whole };

/// Gives whether the process has loaded PyTorch. From then on, we notice its exit.
bool notice();

/// Starts or stops following PyTorch's operators in all threads, through its RecordFunction callbacks. It runs no
/// Python. Call it on a thread of our own, always with the same observer, and only once the program has been seen at
/// work after `notice` gave true: it may have been exiting already.
Support observe(const Observer& observer, bool is_wanted);

/// Writes arguments as the protocol has them, and gives the part of the buffer that it used.
std::string_view describe(std::span<const Value> values, std::span<char> buffer);

}  // namespace gpufacts::inject::torch
