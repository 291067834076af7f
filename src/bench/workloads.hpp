#pragma once

#include <memory>

#include "bench/gpu_context.hpp"
#include "bench/math_problem.hpp"
#include "model/bench_result.hpp"

namespace gpufacts::bench {

/// One timed interval of work.
struct Trial {
  double seconds = 0;
  double work = 0;  ///< Operations, bytes or launches.
  bool is_right = true;
  Reading<double> sm_clock{};

  [[nodiscard]] double rate() const { return work / seconds; }
};

class Workload {
 public:
  virtual ~Workload() = default;
  /// The work grows in step with the size, which starts at 1.
  virtual Trial run(std::uint64_t size) = 0;
  /// For work whose output is checked once, after all trials.
  virtual bool left_the_right_data() { return true; }
  /// Over all trials. Only arithmetic has any.
  [[nodiscard]] virtual SmFindings sm_findings() const { return {}; }
};

using WorkloadPointer = std::unique_ptr<Workload>;

WorkloadPointer math_workload(const GpuContext& gpu, const MathVariant& variant, const MathProblem& problem);
WorkloadPointer launch_workload(const GpuContext& gpu);
WorkloadPointer read_workload(const GpuContext& gpu, std::size_t bytes);
WorkloadPointer write_workload(const GpuContext& gpu, std::size_t bytes);
/// Its work counts the bytes read and the bytes written.
WorkloadPointer copy_workload(const GpuContext& gpu, std::size_t bytes);
WorkloadPointer upload_workload(const GpuContext& gpu, std::size_t bytes);
WorkloadPointer download_workload(const GpuContext& gpu, std::size_t bytes);
/// The source's context must be current.
WorkloadPointer peer_workload(const GpuContext& source, const GpuContext& destination, std::size_t bytes);

}  // namespace gpufacts::bench
