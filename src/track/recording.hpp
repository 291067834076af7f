#pragma once

#include "track/sampler.hpp"

namespace gpufacts::track {

/// A stretch of a recording. Times are seconds since its start.
struct Moment {
  double start = 0;
  double end = 0;
  std::array<Integral, channel_count> sums{};
  std::optional<double> memory_used{};  ///< The highest, as is the next.
  std::optional<double> temperature{};

  [[nodiscard]] double seconds() const { return end - start; }
  [[nodiscard]] std::optional<double> mean(Channel channel) const;
  /// Takes in the moment that follows it.
  void absorb(const Moment& next);
};

/// What one GPU did over a span of time. However long that is, moments and power steps merge to stay few.
struct Recording {
  Gpu gpu;  ///< At the end.
  std::vector<Moment> moments;
  std::vector<PowerStep> power_steps;
  Reading<Energy> energy;
  double measured_seconds = 0;  ///< That the energy covers.
  /// For each channel that has no value, why.
  std::array<Reading<double>, channel_count> newest{};

  bool was_busy_before = false;
  std::vector<Process> earlier_processes;
  std::vector<Process> own_processes;  ///< Later ones that descend from this process.
  std::vector<Process> later_processes;
  Reading<std::map<int, std::uint64_t>> xid_counts;

  [[nodiscard]] Moment whole() const;
  Reading<double> mean(Channel channel) const;
  Reading<double> total(Channel channel) const;
  Reading<double> mean_power() const;
  Reading<double> peak_memory() const;
};

class Recorder {
 public:
  Recorder(unsigned gpu_index, Needs needs);

  /// Waits for a first sample.
  void prepare(Deadline deadline) const;
  void start(double time);
  void stop(double time);
  /// After stop(): waits until samples cover the span.
  [[nodiscard]] Recording finish(Deadline deadline) const;
  [[nodiscard]] std::shared_ptr<const Sample> latest() const { return subscription_.latest(); }

 private:
  struct Tape;
  std::shared_ptr<Shared<Tape>> tape_;
  Subscription subscription_;
};

}  // namespace gpufacts::track
