#pragma once

#include "collect/gpu_reader.hpp"
#include "collect/process_lookup.hpp"
#include "os/worker.hpp"
#include "track/energy_meter.hpp"
#include "track/needs.hpp"
#include "track/throttle_meter.hpp"
#include "track/xid_watch.hpp"

namespace gpufacts::track {

/// Every source of one GPU, and the sums over them. It lives on the sampler's thread, where any call may hang.
/// Each source fails alone, and time in which it did is left out of its sum.
class Sources {
 public:
  /// The heartbeat runs only while this is in the driver.
  Sources(const GpuId& id, Heartbeat& heartbeat);
  Sources(const Sources&) = delete;
  Sources& operator=(const Sources&) = delete;
  ~Sources();

  /// The request is that of the needs.
  Sample take_sample(const Needs& needs, const Request& request);
  /// Some sources need attention between samples; this is when, in steady seconds.
  [[nodiscard]] double next_poll() const;
  void poll();

  [[nodiscard]] const Timeline& energy() const { return energy_.timeline(); }
  [[nodiscard]] const Timeline& throttling() const { return throttling_.timeline(); }

 private:
  void in_driver(const std::function<void()>& calls);
  void read_sources(const Needs& needs, const Request& request);
  void note_delay(double span, double interval);
  void add_throttling(const Needs& needs);
  void add_fields(const Gpu& gpu, double span);
  void recover_driver();

  Heartbeat& heartbeat_;
  Sample sample_;  // without its GPU
  double interval_before_ = never;
  double seconds_in_driver_ = 0;  // since the last sample
  FieldSet had_values_;           // at the last sample
  bool is_pinned_ = false;

  // These two hold memory of the driver's, which must be freed with Access.
  std::optional<GpuReader> reader_;
  std::optional<XidWatch> xids_;
  EnergyMeter energy_;
  ThrottleMeter throttling_;
  ProcessLookup processes_;
  Backoff restart_retry_;
  unsigned driver_generation_ = 0;
};

}  // namespace gpufacts::track
