#pragma once

#include "nvidia/activity.hpp"
#include "nvidia/xid_events.hpp"
#include "track/sample.hpp"
#include "track/throttle_meter.hpp"

namespace gpufacts::track {

/// What the users of a sampler want beyond the readings that every sample has.
struct Needs {
  double interval = 0.5;
  FieldSet fields{};
  /// Dear fields, read every ten seconds.
  FieldSet slow_fields{};
  bool xids = false;
};

/// Every source of one GPU. It lives on the sampler's thread, where any call may hang. Each source fails alone.
class Instruments {
 public:
  Instruments(unsigned index, nvml::Handle device);

  Sample take_sample(const Needs& needs);
  /// Some sources need attention between samples; this is when, in steady seconds.
  [[nodiscard]] double next_poll() const;
  void poll();

  [[nodiscard]] const Timeline& energy() const { return energy_.timeline(); }
  [[nodiscard]] const Timeline& throttling() const { return throttling_.timeline(); }

 private:
  void read_fields(const Needs& needs, double now);
  void add_energy();
  void add_throttling(double now);
  void add_xids();

  unsigned index_;
  nvml::Handle device_;
  Sample sample_;
  EnergyMeter energy_;
  ThrottleMeter throttling_;
  ActivityMeter activity_;
  std::optional<nvml::XidEvents> xids_;
  double energy_polled_at_;
  double slow_read_at_ = 0;
};

}  // namespace gpufacts::track
