#pragma once

#include <map>

#include "collect/request.hpp"
#include "nvidia/device.hpp"

namespace gpufacts {

/// Follows how much each process of one GPU works, and since when it has not.
class ProcessMeter {
 public:
  static constexpr FieldSet fields = FieldSet().add<Scope::process>({"utilization.sm", "idle", "seen_working"});

  /// Sets those fields on the GPU's processes. The driver's call is expensive, so it is made only every few seconds.
  void measure(const nvidia::Device& device, const Request& request, Gpu& gpu);
  /// The driver tracks no process under MIG, so each goes by its instance's activity, where that has been read.
  void measure_instances(std::vector<Gpu>& instances);

 private:
  struct Entry {
    double percent = 0;
    double idle_since = 0;  // in steady seconds
    bool was_seen_working = false;
  };

  std::optional<Missing> read(const nvidia::Device& device, const Gpu& gpu, double now);
  void note_earlier_work(const nvidia::Device& device, double now);

  std::map<std::int64_t, Entry> entries_;    // by PID
  std::map<std::int64_t, Entry> instances_;  // by index
  std::optional<Missing> trouble_;
  double read_at_ = -never;
  bool has_looked_back_ = false;
};

}  // namespace gpufacts
