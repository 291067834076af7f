#pragma once

#include <array>

#include "base/shared.hpp"
#include "model/sample.hpp"

namespace gpufacts::nvml {
struct DeviceTag;
}

namespace gpufacts::nvidia {

/// What one process did in a span of time.
struct ProcessWork {
  std::int64_t pid;
  double percent;  ///< Of the span. It is 0 for one that only coded video.
  double seconds_since_last;
  bool codes_video;
};

/// One GPU: all that the rest of gpufacts asks of the driver about it. It keeps no readings and retries nothing.
/// Every call takes Access, and may never return.
class Device {
 public:
  static Reading<Device> open(const GpuId& id);

  [[nodiscard]] unsigned index() const { return index_; }
  /// False after a restart of the driver, when it must be opened again.
  [[nodiscard]] bool is_current() const;
  /// Why it answers nothing at all, if so.
  [[nodiscard]] std::optional<Missing> fault() const;

  // These store each wanted field as it comes, so that a call that hangs loses only the later ones.
  void read_identifiers(const FieldSet& wanted, Shared<Gpu>& gpu) const;
  /// All others but the rates, which Gpm reads.
  void read_fields(const FieldSet& wanted, Shared<Gpu>& gpu) const;
  void read_instances(const FieldSet& wanted, Shared<Gpu>& gpu) const;
  /// With their PID, type and memory. Those of its instances are among them.
  Reading<std::vector<Process>> processes() const;
  /// Of those that worked in this many last seconds. It costs 2 ms of CPU. The driver looks five times a second, and
  /// credits the time since its last look to one process.
  Reading<std::vector<ProcessWork>> process_work(double seconds) const;

  /// The driver's last two seconds or so, oldest first, in steady seconds.
  Reading<std::vector<PowerSample>> power_samples() const;
  /// In joules since the driver was loaded. It costs 4 ms of CPU.
  Reading<double> energy_counter() const;
  [[nodiscard]] bool counter_includes_cpu() const;
  Reading<double> power() const;
  /// The highest power limit that the board accepts or has.
  Reading<double> power_ceiling() const;
  /// The driver's count for one bit of the throttle mask.
  Reading<double> throttled_seconds(std::uint64_t cause) const;
  /// Bytes in and out, which wrap.
  Reading<std::array<std::uint32_t, 2>> pcie_counters() const;
  /// Bytes in and out over all NVLinks, since the driver was loaded.
  Reading<std::array<double, 2>> nvlink_counters() const;

  /// For the other files of this folder.
  [[nodiscard]] nvml::DeviceTag* handle() const { return handle_; }
  bool operator==(const Device&) const = default;

 private:
  Device(nvml::DeviceTag* handle, unsigned index);
  static Reading<Device> at(unsigned index);

  nvml::DeviceTag* handle_;
  unsigned index_;
  unsigned generation_;
};

}  // namespace gpufacts::nvidia
