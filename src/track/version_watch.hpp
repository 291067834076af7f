#pragma once

#include "base/backoff.hpp"
#include "nvidia/driver.hpp"
#include "os/worker.hpp"

namespace gpufacts::track {

/// Keeps the driver's versions and its count of GPUs true in a command that runs for long: after a failed reading, and
/// after a reload.
class VersionWatch {
 public:
  /// It never waits for the driver, so a new reading shows at a later call.
  void refresh(System& system);
  /// Why the driver did not start, the last time that this asked.
  [[nodiscard]] const std::optional<Problem>& problem() const { return problem_; }

 private:
  std::optional<unsigned> generation_;  // of the driver that gave the system's versions
  unsigned generation_of_job_ = 0;
  std::optional<Job<nvidia::DriverStart>> job_;
  Backoff retry_;
  std::optional<Problem> problem_;
};

}  // namespace gpufacts::track
