#pragma once

#include <optional>
#include <string>
#include <vector>

#include <gpufacts/reading.hpp>

#include "model/snapshot.hpp"

namespace gpufacts::health {

/// In rising order of weight.
enum class Verdict { skip, pass, warn, fail };
std::string_view name_of(Verdict verdict);

/// What a rule found.
struct Ruling {
  Verdict verdict;
  std::string evidence;
  std::string advice{};
  bool applies = true;
};

inline Ruling pass(std::string evidence) { return {Verdict::pass, std::move(evidence)}; }
inline Ruling warn(std::string evidence, std::string_view advice) {
  return {Verdict::warn, std::move(evidence), std::string(advice)};
}
inline Ruling fail(std::string evidence, std::string_view advice) {
  return {Verdict::fail, std::move(evidence), std::string(advice)};
}
inline Ruling skip(std::string why) { return {Verdict::skip, std::move(why)}; }
inline Ruling skip(const Missing& why) { return skip(why.text()); }

/// For hardware that the machine does not have. Such a check is not even listed as skipped.
inline Ruling not_applicable() { return {.verdict = Verdict::skip, .evidence = "", .applies = false}; }

/// The gravest verdict, with the evidence of all that share it and the advice of the first.
Ruling gravest(const std::vector<Ruling>& rulings);

struct Check : Ruling {
  std::string id;
  std::optional<std::int64_t> gpu;
  /// The user has set it aside. It then counts as skipped, and its evidence says what it found.
  bool is_ignored = false;

  [[nodiscard]] bool is_alarm() const { return verdict >= Verdict::warn; }
};

/// Skip only if nothing could be checked.
Verdict verdict_of(const std::vector<Check>& checks);
std::vector<Check> with_ignored(std::vector<Check> checks, const std::vector<std::string>& ids);
/// With advice in the terms of that machine's system.
std::vector<Check> for_the_system_of(const Snapshot& machine, std::vector<Check> checks);

/// What a machine has in common with its peers, if it is built and set up as they are. A member is empty if unknown.
struct Outline {
  std::string gpu_model{};  ///< Of GPUs that differ, each name once.
  std::optional<std::int64_t> gpu_count{};
  std::string driver_version{};
  std::optional<std::int64_t> active_rdma_ports{};
};

/// One of several machines.
struct MachineChecks {
  std::optional<std::string> file;  ///< Nothing for a host that was asked.
  std::optional<std::string> host;
  std::vector<Check> checks;
  std::optional<std::string> error;  ///< Why it could not be judged.
  Outline outline{};
};

bool has_errors(const std::vector<MachineChecks>& machines);
/// Of those that could be judged.
Verdict verdict_of(const std::vector<MachineChecks>& machines);

}  // namespace gpufacts::health
