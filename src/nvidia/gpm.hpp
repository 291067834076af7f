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

  /// Takes the first sample: of the whole GPU, or of the GPU instance with this id.
  static Reading<std::shared_ptr<Gpm>> start(const Device& device, std::optional<unsigned> instance);
  Gpm(const Device& device, std::optional<unsigned> instance);
  Gpm(const Gpm&) = delete;
  Gpm& operator=(const Gpm&) = delete;
  ~Gpm();

  /// In steady seconds.
  [[nodiscard]] double sampled_at() const { return sampled_at_; }
  /// Sets the wanted rates over the time since the sample before, and gives that time. After a failure it must be
  /// started anew: its counters may have stood still meanwhile, which would pass for idle time.
  Reading<double> measure(const FieldSet& wanted, Gpu& gpu);

 private:
  int sample_into(nvml::GpmSampleTag* sample) const;

  Device device_;
  std::optional<unsigned> instance_;
  nvml::GpmSampleTag* earlier_ = nullptr;
  nvml::GpmSampleTag* later_ = nullptr;
  double sampled_at_ = 0;
};

}  // namespace gpufacts::nvidia
