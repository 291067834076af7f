#pragma once

#include "analysis/health/check.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

/// A check that came out the same on all these GPUs, or on the host.
struct SharedCheck {
  const health::Check* check;
  std::vector<unsigned> gpus{};

  /// "GPUs 0-3 pcie.width"
  [[nodiscard]] std::string title() const;
  /// The title and the evidence.
  [[nodiscard]] std::string text() const;
};

/// Without those that were ignored. The checks must outlive the result.
std::vector<SharedCheck> merged_across_gpus(const std::vector<health::Check>& checks, health::Verdict verdict);
std::vector<SharedCheck> ignored_checks(const std::vector<health::Check>& checks);
/// For each reason, the checks that it kept from running: "siblings, fabric (not supported)".
std::vector<std::string> unchecked_by_reason(const std::vector<health::Check>& checks);
/// "PASS: 17 passed, 6 could not be checked"
std::string check_headline(const std::vector<health::Check>& checks);

/// Failures and warnings with what to do, what could not be checked, and the verdict.
Page check_view(const std::vector<health::Check>& checks, bool shows_every_pass, int columns);
/// A line for each, the worst first.
Page machine_rows(std::vector<health::MachineChecks> machines, int columns);
/// Every check of each, under its host's name.
Page machine_pages(const std::vector<health::MachineChecks>& machines, int columns);
/// What follows those lines. There must be a machine.
Page machines_result(std::vector<health::MachineChecks> machines, const Page& caveat, int columns);

}  // namespace gpufacts
