#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <gpufacts/reading.hpp>

/// What `cudaStream_t` and `CUstream` point to.
struct CUstream_st;  // NOLINT(readability-identifier-naming)

// All numbers are in base units: seconds, joules, watts, Hz, bytes, °C, and percent from 0 to 100.
namespace gpufacts {

/// From the finest to the coarsest.
enum class EnergyMethod : std::uint8_t { power_samples, counter, polled_power };
/// From the gravest down.
enum class Throttle : std::uint8_t { power, thermal, idle, other, none };
/// The peak that work is held against: without tensor cores, then with.
enum class Precision : std::uint8_t {
  fp32,
  fp64,
  tensor_fp16,
  tensor_bf16,
  tensor_tf32,
  tensor_fp8,
  tensor_int8,
  tensor_fp4,
  tensor_fp64
};

/// Where a region begins and ends.
enum class Timing : std::uint8_t {
  host,  ///< At the two calls. Kernels run later than the calls that launch them.
  gpu    ///< Where the region's stream reaches those calls, as CUDA events tell. It never waits.
};

std::string_view to_string(EnergyMethod method) noexcept;
std::string_view to_string(Throttle reason) noexcept;

/// Of the whole board, whichever process drew it.
struct Energy {
  double joules = 0;
  EnergyMethod method = EnergyMethod::power_samples;
  /// The time between readings. Energy cannot be placed more finely.
  double resolution = 0;
  /// Time without a plausible reading, whose energy is not in `joules`.
  double unmeasured_seconds = 0;
  /// The counter of a Grace module covers its CPU too.
  bool includes_cpu = false;
};

/// Since the tracker began.
struct Totals {
  double seconds = 0;
  Reading<Energy> energy;
  Reading<double> throttled_seconds;
  Reading<double> pcie_rx_bytes;
  Reading<double> pcie_tx_bytes;
  /// Time that the sums above leave out, since it could not be measured.
  double throttled_unmeasured_seconds = 0;
  double pcie_unmeasured_seconds = 0;
};

struct Update {
  /// The interval, in seconds since the tracker began. It is empty when no sample has come since the last update.
  double start = 0;
  double end = 0;

  // Over the interval.
  Reading<Energy> energy;
  Reading<double> power_mean;
  Reading<double> gpu_utilization;
  Reading<double> memory_utilization;
  Reading<double> sm_activity;
  Reading<double> tensor_activity;
  Reading<double> memory_activity;
  Reading<double> pcie_rx;  ///< Bytes a second, protocol overhead included.
  Reading<double> pcie_tx;
  Reading<double> throttled_seconds;
  Reading<Throttle> throttle;

  // At the newest sample.
  Reading<double> sm_clock;
  Reading<double> sm_clock_max;
  Reading<double> power_limit;
  Reading<double> temperature;
  Reading<double> temperature_slowdown;
  Reading<double> fan;
  Reading<double> memory_free;
  Reading<double> memory_total;
  Reading<double> memory_reserved;

  Totals total;

  /// Any field that the tracker samples: its mean over the interval if it is averaged, and else its newest reading.
  /// A mean over less than half of the interval is missing. Each of the three throws on a name that is no GPU field.
  Reading<Value> operator[](std::string_view field) const;
  /// Takes integer and real fields alike.
  Reading<double> number(std::string_view field) const;
  /// The percent of the interval in which an averaged field was measured.
  [[nodiscard]] double coverage(std::string_view field) const;

  /// What those three read. It is no part of the interface.
  struct Samples;
  std::shared_ptr<const Samples> samples{};
};

/// All ended regions of one name.
struct Summary {
  std::uint64_t count = 0;
  double seconds = 0;
  Reading<Energy> energy;
  Reading<double> energy_mean;
  Reading<double> energy_spread;  ///< The standard deviation, in percent of the mean.
  Reading<double> power_mean;
  Reading<double> throttled_seconds;
  Reading<double> flops_per_second;
  Reading<double> mfu;  ///< In percent of the peak.
  double throttled_unmeasured_seconds = 0;
  Reading<double> items_per_second{};
  Reading<double> energy_per_item{};
  /// Most regions are shorter than the sensor resolves, so their energy and power are mostly their neighbours'.
  bool too_short = false;
  /// Regions that were not timed, as in the capture of a graph. No other figure includes them.
  std::uint64_t untimed = 0;
  /// Regions that take() no longer has, since too many were unread. The figures above include them.
  std::uint64_t dropped = 0;
};

/// One region.
struct Measurement {
  double start = 0;  ///< In seconds since the tracker began.
  double seconds = 0;
  /// Missing where the region is too short for the sensor, or was not measured from end to end.
  Reading<Energy> energy;
  Reading<double> power_mean;
  Reading<double> throttled_seconds;
  Reading<double> flops_per_second;
  Reading<double> mfu;
  Reading<double> items_per_second;
  Reading<double> energy_per_item;
  /// It was left by an exception, so its work does not count.
  bool failed = false;
  /// How many regions of its name are missing right before it: dropped or untimed.
  std::uint64_t missed_before = 0;
};

/// What one region does.
struct Work {
  double flops = 0;
  Precision precision = Precision::tensor_bf16;
  double items = 0;  ///< Tokens, images or whatever else it handles.
};

/// A GPU by CUDA's number, which need not be NVML's.
struct CudaDevice {
  int ordinal;
};

struct TrackerOptions {
  /// Between samples: from 0.11 to 1.
  double interval_seconds = 0.5;
  /// How long the constructor and summary() may wait for the driver.
  double timeout_seconds = 10;
  /// Called as each region begins and ends, to wait for the GPU: kernels run after the call that launched them.
  std::function<void()> synchronize{};
  Timing timing = Timing::host;
};

/// A named stretch of time, from Tracker::region() to end() or destruction. It may outlive its tracker.
class Region {
 public:
  Region(Region&& other) noexcept = default;
  Region& operator=(Region&& other) noexcept;
  /// It fails if an exception is what ends it.
  ~Region();

  /// For work that is known only once it is done.
  void set_work(Work work);
  void end() noexcept;
  /// Ends it. Its time and energy count, but not its work.
  void fail() noexcept;

 private:
  friend class Tracker;
  struct Owner;
  struct Edge;
  Region() = default;
  void finish(bool has_failed) noexcept;

  std::shared_ptr<Owner> owner_;
  std::size_t account_ = 0;
  double start_ = 0;
  Work work_;
  int exceptions_at_start_ = 0;
  std::shared_ptr<Edge> gpu_start_;
};

/// Measures one GPU from inside a program. Any thread may call it. In a forked child it starts afresh on first use.
/// The constructors throw an Error where there is no such GPU or no driver. They never initialise CUDA.
class Tracker {
 public:
  /// The calling thread's current CUDA device; with no context, the only GPU.
  Tracker() : Tracker(TrackerOptions{}) {}
  explicit Tracker(const TrackerOptions& options);
  explicit Tracker(int nvml_index, const TrackerOptions& options = {});
  explicit Tracker(std::string_view uuid, const TrackerOptions& options = {});
  explicit Tracker(CudaDevice device, const TrackerOptions& options = {});
  Tracker(Tracker&& other) noexcept;
  Tracker& operator=(Tracker&& other) noexcept;
  ~Tracker();

  /// Samples these fields too from now on, for an update to be asked for by name. It waits for their first sample.
  void add_fields(const std::vector<std::string>& names);
  /// From the last call to the newest sample. It does not wait.
  Update update();
  [[nodiscard]] Region region(std::string_view name, Work work = {}) { return region(name, work, nullptr); }
  /// The stream matters with Timing::gpu. Null is CUDA's default stream.
  [[nodiscard]] Region region(std::string_view name, Work work, CUstream_st* stream);
  /// The regions that samples have covered since the last call, oldest first. It does not wait.
  std::vector<Measurement> take(std::string_view name);
  /// Waits until the GPU has run the regions that have ended, and samples cover them.
  Summary summary(std::string_view name);
  /// Forgets every region of that name that has begun, such as those of a warm-up.
  void reset(std::string_view name);

  [[nodiscard]] int index() const;
  Reading<std::string> name() const;
  /// Of the MIG instance, if it was made for one.
  [[nodiscard]] std::string uuid() const;
  /// CUDA's number for the GPU, once the program has initialised CUDA.
  Reading<int> cuda_device() const;
  Reading<double> reserved_memory() const;
  /// Narrows the calling thread to its allowed CPUs near the GPU, and lists them. With none, it changes nothing.
  Reading<std::vector<unsigned>> pin_calling_thread() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gpufacts
