#pragma once

#include <memory>

#include "nvidia/device.hpp"

namespace gpufacts::nvml {
struct GpmSampleTag;
}

namespace gpufacts::nvidia {

/// The GPU's performance monitor, from Hopper on: rates between two samples.
class Gpm {
 public:
  /// The driver refuses samples that are closer than 100 ms.
  static constexpr double shortest_interval = 0.11;

  /// Takes the first sample.
  static Reading<std::shared_ptr<Gpm>> start(const Device& device);
  explicit Gpm(const Device& device);
  Gpm(const Gpm&) = delete;
  Gpm& operator=(const Gpm&) = delete;
  ~Gpm();

  /// In steady seconds.
  [[nodiscard]] double sampled_at() const { return sampled_at_; }
  /// Sets the wanted rates over the time since the sample before, and gives that time. After a failure it must be
  /// started anew: its counters may have stood still meanwhile, which would pass for idle time.
  Reading<double> measure(const FieldSet& wanted, Gpu& gpu);

 private:
  Device device_;
  nvml::GpmSampleTag* earlier_ = nullptr;
  nvml::GpmSampleTag* later_ = nullptr;
  double sampled_at_ = 0;
};

}  // namespace gpufacts::nvidia
