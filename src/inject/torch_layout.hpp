#pragma once

#include <array>
#include <optional>

#include "inject/torch_operators.hpp"
#include "os/library.hpp"

// The little that we use of libtorch. Its C++ types change between releases, so nothing about them is taken on trust.
namespace gpufacts::inject::torch {

inline constexpr std::uint32_t tensor_tag = 1;

/// A c10::TensorImpl, from its sizes on.
struct TensorHead {
  static constexpr std::size_t most_inline_sizes = 5;

  std::size_t rank;
  std::array<std::int64_t, most_inline_sizes> sizes;
  std::array<std::int64_t, most_inline_sizes> strides;
  std::int64_t storage_offset;
  std::int64_t elements;
  std::uint16_t type;
};

/// An at::RecordFunctionCallback.
struct Callback {
  /// Stands for a null std::unique_ptr. Its destructor has it returned in memory, as that is.
  struct NoContext {
    void* pointer = nullptr;
    ~NoContext() {}  // NOLINT(modernize-use-equals-default)
  };
  enum Scope : std::uint8_t { operators, backward_nodes };

  NoContext (*start)(const std::byte* record);
  void (*end)(const std::byte* record, void* context);
  double sampling_probability = 1;
  std::array<bool, 10> scopes{};
  bool needs_inputs = false;
  bool needs_outputs = false;
  std::array<bool, 28> unused{};
};

struct Functions {
  std::uint64_t (*add_for_all_threads)(Callback);
  std::uint64_t (*add_for_this_thread)(Callback);
  void (*remove)(std::uint64_t handle);
  const char* (*name_of)(const std::byte* record);
  std::size_t (*input_count)(const std::byte* record);
  std::size_t (*output_count)(const std::byte* record);
  std::uint64_t (*own_thread)();
};

/// Offsets in an at::RecordFunction and in a c10::TensorImpl.
struct Layout {
  Functions functions;
  std::size_t sequence_number;
  std::size_t inputs;
  std::size_t outputs;
  std::size_t forward_thread;
  std::size_t tensor_head;
  /// Before 2.9, PyTorch throws as it hands a callback an integer of 2^63 or more, which would end the program.
  bool may_ask_for_values;
};

/// Copies a tiny tensor of our own on the CPU, and looks where its known values show up. Nothing if any does not.
std::optional<Layout> probe_layout(const Library& libtorch);

}  // namespace gpufacts::inject::torch
