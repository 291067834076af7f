#pragma once

#include <set>
#include <tuple>

#include "model/run.hpp"

namespace gpufacts {

/// Makes one result of those of a job's parts, such as its ranks, as they come. A GPU that several have seen counts
/// once, and one whose index is taken by another host's gets a new one. Times still count from each part's start.
class RunMerger {
 public:
  /// Of more parts than `most_whole_processes`, only a few processes and their GPUs stay whole.
  explicit RunMerger(std::size_t part_count);

  /// Whether it drops the timelines of most GPUs.
  [[nodiscard]] bool thins() const { return thins_; }
  void add(Run part);
  /// There must have been a part.
  Run finish() &&;

 private:
  /// What the job's step is made from.
  struct PartsStep {
    double leading_kernel_seconds;
    Reading<Step> step;
    std::set<std::int64_t> gpus;
  };

  void take_gpus(Run& part);
  void take_findings(std::vector<Finding>& findings);
  void take_profile(Profile& profile);
  /// Slims the processes that are no longer among the leading ones, and drops the timelines that go with them.
  void thin();
  [[nodiscard]] Reading<double> watts_in_steps() const;
  void finish_profile();

  bool is_single_;
  bool thins_;
  std::optional<Run> job_;
  /// By host and UUID, or else by host and index there: places among the job's GPUs.
  std::map<std::pair<std::string, std::string>, std::size_t> known_gpus_;
  std::set<std::int64_t> taken_indices_;
  /// The places of the GPUs that may still have their timelines.
  std::set<std::size_t> with_timelines_;
  std::set<std::tuple<FindingId, std::optional<std::int64_t>, std::optional<std::int64_t>, std::string, std::string>>
      known_findings_;
  std::vector<PartsStep> steps_;
  std::vector<TracedProcess> slim_processes_;
  std::set<std::string> merged_regions_;
};

/// There must be at least one.
Run merged_runs(std::vector<Run> parts);

}  // namespace gpufacts
