#pragma once

#include "catalog/capability.hpp"
#include "model/snapshot.hpp"

namespace gpufacts::bench {

/// A GPU or MIG instance that work is meant for.
struct Target {
  Gpu board;
  Gpu part;  ///< The instance, or the board again.
  std::optional<std::int64_t> instance;
  /// Why it must be left alone.
  std::optional<std::string> refusal;

  [[nodiscard]] int cuda_ordinal() const { return static_cast<int>(*part.integer("cuda.index")); }
  [[nodiscard]] std::optional<Capability> capability() const {
    return Capability::parse(part.text("compute_cap").value_or(""));
  }
};

/// What a snapshot must hold for targets_in and the tests.
FieldSet target_fields();
std::vector<Target> targets_in(const Snapshot& snapshot, bool even_if_busy);
/// Under WDDM, CUDA counts the desktop's memory as free, and what does not fit goes to the host's without an error.
std::size_t usable_bytes(const Target& target, std::size_t free_for_cuda);

}  // namespace gpufacts::bench
