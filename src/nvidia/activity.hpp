#pragma once

#include <optional>

#include "model/snapshot.hpp"
#include "nvidia/gpm.hpp"

namespace gpufacts {

/// The fields that are rates over an interval.
FieldSet activity_fields();

/// Counts PCIe bytes through the driver's 32-bit counters, which a fast link wraps in under 70 ms.
class PcieCounters {
 public:
  explicit PcieCounters(nvml::Handle device);

  /// When poll() must next be called, in steady seconds.
  [[nodiscard]] double next_poll() const;
  void poll();
  /// Sets the rates since the last call.
  void take(Gpu& gpu);

 private:
  nvml::Handle device_;
  double wrap_seconds_;
  double asked_at_ = 0;
  double polled_at_ = 0;
  Reading<std::array<std::uint32_t, 2>> counters_;
  std::array<double, 2> bytes_{};
  double counted_seconds_ = 0;
};

/// Activity and traffic from GPM; failing that, PCIe traffic from its counters.
class ActivityMeter {
 public:
  ActivityMeter(nvml::Handle device, bool counts_pcie);

  [[nodiscard]] double next_poll() const;
  void poll();
  /// Whether enough time has passed for take().
  [[nodiscard]] bool is_ready() const;
  /// Sets the activity fields, and gives the seconds that they cover. Graphics and NVLink are set only if wanted.
  double take(Gpu& gpu, const FieldSet& wanted);

 private:
  nvml::Handle device_;
  bool counts_pcie_;
  nvml::Gpm gpm_;
  std::optional<PcieCounters> counters_;
  double taken_at_;
};

/// For a single reading: watches for a fifth of a second.
Gpu watch_activity(nvml::Handle device, const FieldSet& wanted);

}  // namespace gpufacts
