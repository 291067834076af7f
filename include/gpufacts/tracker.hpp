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

/// How energy was measured, from the finest method to the coarsest.
enum class EnergyMethod : std::uint8_t { power_samples, counter, polled_power };
/// Why the clock was lowered. When several reasons apply, the first in this list is reported.
enum class Throttle : std::uint8_t { power, thermal, idle, other, none };
/// Chooses the peak that MFU is relative to. `fp32` and `fp64` are the peaks without tensor cores.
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
  host,  ///< When the host begins and ends it. The kernels that it launches may run later than that.
  gpu,   ///< When its stream reaches those two points, as timed by CUDA events. This never waits for the GPU.
  /// As `gpu`, but a region without FLOPs lasts as long as it does on the host if it leaves no kernel queued, or sleeps
  /// and leaves little. So does every region of a tracker that was given `synchronize`.
  automatic
};

std::string_view to_string(EnergyMethod method) noexcept;
std::string_view to_string(Throttle reason) noexcept;

/// The energy of the whole board, whichever process used it.
struct Energy {
  double joules = 0;
  EnergyMethod method = EnergyMethod::power_samples;
  /// The time between readings. The energy of anything shorter cannot be resolved.
  double resolution = 0;
  /// Time without a plausible reading, whose energy is not in `joules`.
  double unmeasured_seconds = 0;
  /// The counter of a Grace module covers its CPU too.
  bool includes_cpu = false;
};

/// Running totals since the tracker began.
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

  /// Looks up any field that the tracker samples. The result is its mean over the interval if the field is averaged,
  /// and otherwise its newest reading. A mean is missing if less than half of the interval was measured.
  /// This and the next two functions throw an Error if the name is not a GPU field.
  Reading<Value> operator[](std::string_view field) const;
  /// Works for both integer and real fields.
  Reading<double> number(std::string_view field) const;
  /// The percent of the interval in which an averaged field was measured.
  [[nodiscard]] double coverage(std::string_view field) const;

  /// The data behind those three functions. It is not part of the interface.
  struct Samples;
  std::shared_ptr<const Samples> samples{};
};

/// Totals and means over all the regions of one name that have ended. Where they overlap, that time and its energy
/// count once.
struct Summary {
  std::uint64_t count = 0;
  double seconds = 0;
  Reading<Energy> energy;
  Reading<double> energy_mean;
  Reading<double> energy_spread;  ///< The standard deviation, in percent of the mean.
  Reading<double> power_mean;
  Reading<double> throttled_seconds;
  Reading<double> flops_per_second;
  Reading<double> mfu;  ///< In percent of the peak. It and the rate are missing if the GPU cannot reach that rate.
  double throttled_unmeasured_seconds = 0;
  Reading<double> items_per_second{};
  Reading<double> energy_per_item{};
  /// True if most regions are too short for the power sensor. Energy and power then mostly reflect nearby work.
  bool too_short = false;
  /// Regions that were not timed, for example during CUDA graph capture. No other figure includes them.
  std::uint64_t untimed = 0;
  /// Regions that take() can no longer return, because too many were left unread. The figures above include them.
  std::uint64_t dropped = 0;
};

/// One region.
struct Measurement {
  double start = 0;  ///< In seconds since the tracker began.
  double seconds = 0;
  /// Missing where the region is too short for the sensor, or was not measured from end to end. Regions of one name
  /// that overlap share their energy and their throttled time.
  Reading<Energy> energy;
  Reading<double> power_mean;
  Reading<double> throttled_seconds;
  Reading<double> flops_per_second;
  Reading<double> mfu;
  Reading<double> items_per_second;
  Reading<double> energy_per_item;
  /// True if it ended with an exception or with fail(). Its FLOPs and items then do not count.
  bool failed = false;
  /// How many regions of its name are missing right before it, because they were dropped or untimed.
  std::uint64_t missed_before = 0;
};

/// What one region does.
struct Work {
  double flops = 0;
  Precision precision = Precision::tensor_bf16;
  double items = 0;  ///< Tokens, images or whatever else it handles.
};

/// Selects a GPU by its CUDA device number, which may differ from its NVML index.
struct CudaDevice {
  int ordinal;
};

struct TrackerOptions {
  /// The time between samples, from 0.11 to 1.
  double interval_seconds = 0.5;
  /// How long the constructor and summary() may wait for the driver.
  double timeout_seconds = 10;
  /// Called as each region begins and ends, to wait for the GPU: kernels run after the call that launched them.
  std::function<void()> synchronize{};
  Timing timing = Timing::automatic;
};

/// A named span of time, from Tracker::region() to end() or destruction. It may outlive its tracker.
class Region {
 public:
  Region(Region&& other) noexcept = default;
  Region& operator=(Region&& other) noexcept;
  /// Ends the region, and marks it as failed if an exception is unwinding the stack.
  ~Region();

  /// Sets the region's work, if you know it only after doing it.
  void set_work(Work work);
  void end() noexcept;
  /// Ends it as failed. Its time and energy count, but its FLOPs and items do not.
  void fail() noexcept;

 private:
  friend class Tracker;
  struct Owner;
  struct GpuStart;
  Region() = default;
  void finish(bool has_failed) noexcept;

  std::shared_ptr<Owner> owner_;
  std::size_t account_ = 0;
  double start_ = 0;
  Work work_;
  int exceptions_at_start_ = 0;
  std::shared_ptr<GpuStart> gpu_start_;
};

/// Measures one GPU from inside a program. Any thread may call it. In a forked child it starts afresh on first use.
/// The constructors throw an Error if there is no such GPU or no driver. They never initialise CUDA.
class Tracker {
 public:
  /// Measures the calling thread's current CUDA device or, if the thread has no context, the machine's only GPU.
  Tracker() : Tracker(TrackerOptions{}) {}
  explicit Tracker(const TrackerOptions& options);
  explicit Tracker(int nvml_index, const TrackerOptions& options = {});
  explicit Tracker(std::string_view uuid, const TrackerOptions& options = {});
  explicit Tracker(CudaDevice device, const TrackerOptions& options = {});
  Tracker(Tracker&& other) noexcept;
  Tracker& operator=(Tracker&& other) noexcept;
  ~Tracker();

  /// Also samples these fields from now on, so that an Update can look them up. It waits for their first sample.
  void add_fields(const std::vector<std::string>& names);
  /// Returns the readings from the last call up to the newest sample. It does not wait.
  Update update();
  /// Takes the stream that its kernels run on. Null means CUDA's default stream and those given to add_stream().
  [[nodiscard]] Region region(std::string_view name, Work work = {}, CUstream_st* stream = nullptr);
  /// Regions that name no stream also count the kernels on this one. It must last as long as they, or be removed.
  /// Adding null, the default stream, says that the program uses no stream that the tracker does not know.
  void add_stream(CUstream_st* stream);
  /// For a pool's streams that nobody is known to use. Until one shows work, only some regions spend time on it.
  void add_spare_stream(CUstream_st* stream);
  /// Call it just before you destroy an added stream. The regions that are open still count the work that it has left.
  void remove_stream(CUstream_st* stream);
  /// Returns the regions of that name that were measured since the last call, oldest first. It does not wait.
  std::vector<Measurement> take(std::string_view name);
  /// Sums up the ended regions of that name. It first waits until the GPU has run them and they are measured.
  Summary summary(std::string_view name);
  /// Forgets every region of that name that has begun, such as those of a warm-up.
  void reset(std::string_view name);

  [[nodiscard]] int index() const;
  Reading<std::string> name() const;
  /// The GPU's UUID, or the MIG instance's if the tracker was made for one.
  [[nodiscard]] std::string uuid() const;
  /// CUDA's number for the GPU, once the program has initialised CUDA.
  Reading<int> cuda_device() const;
  Reading<double> reserved_memory() const;
  /// Pins the calling thread to those of its allowed CPUs that are near the GPU, and returns them.
  /// If there are none, it changes nothing and returns the reason.
  Reading<std::vector<unsigned>> pin_calling_thread() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A region's thread uses the streams that were added to its tracker, and CUDA forbids that while another thread
/// captures a graph on them. Between these two calls, no tracker of the process does. Pauses may overlap.
void pause_added_streams();
void resume_added_streams();

}  // namespace gpufacts
