#pragma once

#include <span>
#include <string_view>

#include "catalog/capability.hpp"

namespace gpufacts::bench {

enum class Element { f32, f64, f16, bf16, tf32, e4m3, s8 };
enum class Instruction { fma, mma, wgmma };

/// One way to multiply one kind of number. Each kernel works out
///   D = passes * (A0 B0 + A1 B1 + A2 B2 + A3 B3) + A0 B0
/// where each A is rows by depth and each B is columns by depth, both stored row by row.
struct MathVariant {
  std::string_view test;
  Instruction instruction;
  Element element;
  int oldest_capability;  ///< For wgmma, the only one.
  /// The oldest that it can use, for old drivers.
  std::string_view ptx_version;
  /// The rows and depth of one mma instruction.
  unsigned mma_rows = 0;
  unsigned mma_depth = 0;

  static constexpr unsigned steps = 4;

  [[nodiscard]] unsigned element_bytes() const;
  /// Of D's elements, and of the registers that hold A and B.
  [[nodiscard]] unsigned word_bytes() const { return element == Element::f64 ? 8 : 4; }
  /// Fewer where each needs more registers.
  [[nodiscard]] unsigned threads() const {
    return instruction == Instruction::wgmma || test == "tensor.fp64" ? 256 : 512;
  }
  [[nodiscard]] unsigned rows() const { return instruction == Instruction::fma ? threads() : 64; }
  [[nodiscard]] unsigned columns() const {
    return instruction == Instruction::fma ? 8 : instruction == Instruction::mma ? 32 : 128;
  }
  [[nodiscard]] unsigned depth() const { return instruction == Instruction::fma ? 1 : 32 / element_bytes(); }
  /// How often each block works out the whole of D: once in each four warps.
  [[nodiscard]] unsigned copies() const { return instruction == Instruction::fma ? 1 : threads() / 128; }
  /// Passes in one turn of the loop, enough to hide the loop's own instructions, and few enough to stay in cache.
  [[nodiscard]] unsigned unrolling() const { return instruction == Instruction::fma ? 8 : 4; }

  [[nodiscard]] bool runs_on(Capability capability) const;
  /// The compiler then builds it from other instructions and merges our passes, so its speed is no tensor rate.
  [[nodiscard]] bool is_emulated_on(Capability capability) const;
};

/// Of each test's variants, the faster come first.
std::span<const MathVariant> math_variants();
const MathVariant* best_variant(std::string_view test, Capability capability);

}  // namespace gpufacts::bench
