#pragma once

#include <set>

#include "model/snapshot.hpp"

// Which GPUs `pick` takes.
namespace gpufacts {

struct Demand {
  std::size_t count = 1;
  /// With it, a GPU that is in use will do if it has this much room.
  std::optional<double> free_bytes{};
};

/// What CUDA_VISIBLE_DEVICES lets through.
struct Allowed {
  std::set<std::string> uuids;
  std::string variable;
};

/// A whole GPU, or a MIG instance. It points into a snapshot.
struct Candidate {
  const Gpu* gpu;
  const Gpu* part;  ///< The instance, or again the GPU.
  /// Why it does not fit, such as who holds it.
  std::optional<std::string> obstacle{};
  /// False for one that is not allowed, or is too small even when it is empty.
  bool can_ever_fit = true;

  [[nodiscard]] std::string uuid() const { return part->text("uuid").value_or(""); }
  [[nodiscard]] bool is_instance() const { return part != gpu; }
};

/// What candidates_in needs. With "availability" too, which is expensive, it tells held GPUs from busy ones.
FieldSet candidate_fields();
std::vector<Candidate> candidates_in(const Snapshot& machine, const Allowed& allowed, const Demand& demand);
/// The best of those that fit, in the machine's order; none if they are too few. CUDA cannot use instances beside whole
/// GPUs, so a choice is of one kind. Without pairs, all GPUs count as equally close.
std::vector<Candidate> choose(const std::vector<Candidate>& candidates, const std::vector<Pair>& pairs,
                              std::size_t count);

}  // namespace gpufacts
