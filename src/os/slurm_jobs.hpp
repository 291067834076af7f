#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace gpufacts {

/// The GPUs that Slurm has given to one job on this node.
struct SlurmAllocation {
  std::string job;
  std::string user{};
  /// As Slurm numbers them on the whole node.
  std::set<std::int64_t> numbers{};
  /// Where it names them so, as it does for MIG instances.
  std::set<std::string> uuids{};
};

/// Follows this node's jobs without asking a server: slurmstepd's title names a job, and its tasks' environments the
/// GPUs.
class SlurmJobs {
 public:
  struct Found {
    std::vector<SlurmAllocation> allocations;
    /// Some job's environment may not be read.
    bool is_incomplete = false;
  };

  /// A job keeps its GPUs between its steps. It may wait long for a process that is stuck in the driver.
  Found read();

 private:
  struct Step {
    std::string job;
    /// A batch script or an interactive shell, which gets the whole job's GPUs.
    bool is_of_the_whole_job;
  };
  struct Job {
    SlurmAllocation allocation;
    bool was_denied = false;
  };
  void read_task(std::int64_t pid, const Step& step);

  /// PIDs that need no second look.
  std::set<std::int64_t> settled_;
  std::map<std::string, Job> jobs_;  // by the id in the title
};

}  // namespace gpufacts
