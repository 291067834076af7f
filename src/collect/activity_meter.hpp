#pragma once

#include <optional>

#include "base/backoff.hpp"
#include "nvidia/gpm.hpp"

namespace gpufacts {

/// Counts PCIe bytes through the driver's 32-bit counters, which a fast link wraps in under 70 ms.
class PcieCounters {
 public:
  PcieCounters(const nvidia::Device& device, double link_rate);

  /// When poll() must next be called, in steady seconds.
  [[nodiscard]] double next_poll() const;
  void poll();
  /// Sets the rates since the last call, and gives the seconds that they cover.
  double take(Gpu& gpu);

 private:
  nvidia::Device device_;
  double wrap_seconds_;
  Backoff retry_;
  double asked_at_ = 0;
  double polled_at_ = 0;
  Reading<std::array<std::uint32_t, 2>> counters_;
  std::array<double, 2> bytes_{};
  double counted_seconds_ = 0;
};

/// How much time the newest rates cover.
struct RateCoverage {
  double activity_seconds = 0;
  double pcie_seconds = 0;

  [[nodiscard]] double seconds_of(const Field& field) const;
};

/// The fields that are rates: from GPM, and while that fails, PCIe traffic from its counters.
class ActivityMeter {
 public:
  explicit ActivityMeter(const nvidia::Device& device);

  [[nodiscard]] double next_poll() const;
  void poll();
  /// Sets the wanted rates since the last call. Those for which that is too soon stay as they are, and cover no time.
  RateCoverage take(const FieldSet& wanted, Gpu& gpu);

 private:
  void start_gpm();
  double take_from_gpm(const FieldSet& rates, Gpu& gpu);

  nvidia::Device device_;
  std::shared_ptr<nvidia::Gpm> gpm_;
  std::optional<Missing> gpm_failure_;
  Backoff gpm_retry_;
  bool has_measured_ = false;
  std::optional<PcieCounters> counters_;
};

}  // namespace gpufacts
