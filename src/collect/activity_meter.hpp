#pragma once

#include <map>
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

/// NVLink traffic from the driver's counters, which do not wrap.
class NvLinkCounters {
 public:
  /// Sets the rates since the last call, and gives the seconds that they cover. Without counters it sets nothing.
  double take(const nvidia::Device& device, Gpu& gpu);

 private:
  Backoff retry_;
  double read_at_ = 0;
  Reading<std::array<double, 2>> bytes_;
};

/// How much time the newest rates cover.
struct RateCoverage {
  double activity_seconds = 0;
  double pcie_seconds = 0;
  double nvlink_seconds = 0;

  [[nodiscard]] double seconds_of(const Field& field) const;
};

/// The fields that are rates: from GPM, and while that fails, traffic from the links' counters.
class ActivityMeter {
 public:
  /// Of the whole GPU, or of the GPU instance with this id.
  explicit ActivityMeter(const nvidia::Device& device, std::optional<unsigned> instance = {});

  [[nodiscard]] double next_poll() const;
  void poll();
  /// Sets the wanted rates since the last call. Those for which that is too soon stay as they are, and cover no time.
  RateCoverage take(const FieldSet& wanted, Gpu& gpu);

 private:
  void start_gpm();
  double take_from_gpm(const FieldSet& rates, Gpu& gpu);

  nvidia::Device device_;
  std::optional<unsigned> instance_;
  std::shared_ptr<nvidia::Gpm> gpm_;
  std::optional<Missing> gpm_failure_;
  Backoff gpm_retry_;
  bool has_measured_ = false;
  std::optional<PcieCounters> counters_;
  NvLinkCounters nvlink_counters_;
};

/// The activity of a GPU's MIG instances. The compute instances of one GPU instance share its figures.
class InstanceActivity {
 public:
  void take(const nvidia::Device& device, const FieldSet& wanted, std::vector<Gpu>& instances);

 private:
  struct Entry {
    ActivityMeter meter;
    Gpu rates{};
  };
  std::map<std::int64_t, Entry> by_id_;
};

}  // namespace gpufacts
