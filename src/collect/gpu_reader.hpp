#pragma once

#include <map>

#include "collect/activity_meter.hpp"
#include "collect/process_meter.hpp"
#include "collect/request.hpp"

namespace gpufacts {

/// The one policy for reading a GPU, once or again and again: what to ask for now, and what an answer means.
/// Its requests must be widened. It lives on a Worker, and each call takes nvidia::Access.
class GpuReader {
 public:
  explicit GpuReader(GpuId id) : id_(std::move(id)) {}

  /// Asks for what is due. Answers also go to `answers` as they come. Stops early at a GPU that was not selected.
  void read(const Request& request, Shared<Gpu>& answers);
  /// Rates need two readings, so this waits a moment and takes them again.
  void wait_for_rates(const Request& request);
  /// Rates need attention between reads; this is when, in steady seconds.
  [[nodiscard]] double next_poll() const;
  void poll();

  /// The newest reading of each field. Of a faulty GPU, only those that do not move have values.
  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  /// The fault, where the last read found one.
  const Reading<nvidia::Device>& device() const { return device_; }
  [[nodiscard]] const RateCoverage& rate_coverage() const { return rate_coverage_; }

 private:
  struct Schedule {
    Backoff retry;
    double read_at = 0;
  };

  void open();
  [[nodiscard]] FieldSet due_fields(const Request& request, double now);
  void read_instances_and_processes(const Request& request, Shared<Gpu>& answers);
  void read_owners(const Request& request, Shared<Gpu>& answers);
  void take_rates(const Request& request);
  void forget_rates();
  void take_in(Gpu answers, const FieldSet& asked, double now);
  void give_up(const Missing& fault, Shared<Gpu>& answers);

  GpuId id_;
  Reading<nvidia::Device> device_;
  Gpu gpu_;
  std::map<const Field*, Schedule> schedules_;
  Backoff instance_retry_;
  std::optional<ActivityMeter> activity_;
  InstanceActivity instance_activity_;
  RateCoverage rate_coverage_;
  ProcessMeter process_meter_;
};

/// A single reading. It takes Access itself.
void read_gpu(const GpuId& id, const Request& request, Shared<Gpu>& result);

/// Gives a reason to each wanted field that has none yet, and derives what follows from the rest.
void complete(Gpu& gpu, const Request& request);

}  // namespace gpufacts
