#pragma once

#include "job/rank_finder.hpp"
#include "model/host_use.hpp"

namespace gpufacts::track {

/// Sums what some processes and all their descendants use of the host, by the part that each plays.
class JobUse {
 public:
  /// Without roots, it follows the descendants of this process.
  explicit JobUse(job::Pids roots) : tree_(roots), cuda_users_(std::move(roots)) {}

  /// The driver's list may name users of CUDA that have no thread of it.
  HostInterval look(double start, double end, const job::Pids& listed);

  [[nodiscard]] const ProcessTree::Members& members() const { return members_; }
  [[nodiscard]] const job::Pids& cuda_users() const { return cuda_users_; }
  [[nodiscard]] bool has_seen_cuda() const { return has_seen_cuda_; }
  /// All but the workers, until one has started CUDA.
  [[nodiscard]] job::Pids main_processes_before_cuda() const;

 private:
  [[nodiscard]] bool is_worker(std::int64_t pid) const;

  ProcessTree tree_;
  ProcessTree::Members members_;
  job::Pids cuda_users_;
  bool has_seen_cuda_ = false;
  double next_check_ = 0;
};

}  // namespace gpufacts::track
