#pragma once

#include "history/event.hpp"
#include "os/slurm_jobs.hpp"
#include "os/worker.hpp"

namespace gpufacts::events {

/// Which GPUs and instances those are. A job whose own processes contradict its numbers gets none.
std::vector<history::Allocation> placed(const std::vector<SlurmAllocation>& allocations, const Snapshot& machine);

/// Tells each moment which GPUs Slurm has given to jobs. It never waits, so it is a second behind.
class AllocationWatch {
 public:
  /// Where jobs may not be read, an event says so for as long as that lasts.
  void see(history::Moment& moment, std::vector<history::Event>& events);

 private:
  void note_denial(const history::Moment& moment, std::vector<history::Event>& events);

  std::shared_ptr<SlurmJobs> jobs_ = std::make_shared<SlurmJobs>();  // only the one look that is running uses it
  std::optional<Job<SlurmJobs::Found>> look_;
  SlurmJobs::Found found_;
  double found_at_ = -never;
  std::optional<history::Event> denial_;
};

}  // namespace gpufacts::events
