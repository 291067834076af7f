#pragma once

#include <cstdint>
#include <string>

// What the name of a kernel, or of a call into the driver, tells.
namespace gpufacts {

enum class Framework : std::uint8_t { unknown, pytorch, jax, cupy };

enum class KernelClass : std::uint8_t {
  matmul,
  convolution,
  attention,
  elementwise,
  reduction,
  optimizer,
  communication,
  copy,
  other,
};

/// What a kernel's name gives away about its speed.
enum class KernelTrait : std::uint8_t {
  none,
  fp32_lanes,        ///< A product that uses no tensor cores.
  tf32,              ///< A product of FP32 numbers on the tensor cores.
  fp64,              ///< A product in double precision.
  misaligned,        ///< A fall-back for sizes that the fast products cannot take.
  single_operation,  ///< A pass over memory that could be fused with its neighbours.
  softmax,           ///< As in attention that is written out.
  channels_first,    ///< Only there because tensors are not channels last.
  pageable,          ///< A copy from or to ordinary host memory.
  pinned,            ///< A copy from or to pinned host memory.
};

/// What a call into the CUDA driver does.
enum class CallKind : std::uint8_t { launch, graph_launch, copy, wait, allocation, other };

/// What the driver itself moves, where no kernel runs.
enum class Transfer : std::uint8_t { none, to_device, to_host, within_device, between_devices, fill };

struct KernelKind {
  std::string name;  ///< Short enough to read.
  KernelClass kernel_class = KernelClass::other;
  KernelTrait trait = KernelTrait::none;
  Framework framework = Framework::unknown;
  /// It belongs to no library that we know.
  bool is_users = false;
  /// Its name shows that it computes in double precision.
  bool is_double = false;
  Transfer transfer = Transfer::none;

  [[nodiscard]] bool is_product() const {
    return kernel_class == KernelClass::matmul || kernel_class == KernelClass::convolution;
  }
  [[nodiscard]] bool has_arithmetic() const { return is_product() || kernel_class == KernelClass::attention; }
  [[nodiscard]] bool crosses_pcie() const { return trait == KernelTrait::pageable || trait == KernelTrait::pinned; }
  auto operator<=>(const KernelKind&) const = default;
};

}  // namespace gpufacts
