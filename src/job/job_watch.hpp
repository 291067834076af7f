#pragma once

#include "job/gpu_watch.hpp"
#include "job/rank_finder.hpp"
#include "job/stack_watch.hpp"
#include "python/source.hpp"

namespace gpufacts::job {

/// Follows some ranks, with their threads and children, from outside. Times are steady seconds.
class JobWatch {
 public:
  struct Process {
    RankIdentity identity;
    double first_seen;
    std::optional<StackWatch> stacks{};
    Missing why_no_stacks{Reason::no_data};
    /// Of searching for its Python.
    unsigned attempts = 0;
  };

  explicit JobWatch(std::string host) : host_(std::move(host)) {}

  /// The members must hold the ranks and all that descends from them.
  void follow(const Ranks& ranks, const ProcessTree::Members& members, double now);
  /// Reads the stacks of at most so many ranks, taking them in turns.
  void look(double now, std::size_t most_ranks);

  [[nodiscard]] const std::map<std::int64_t, Process>& processes() const { return processes_; }
  std::vector<WatchedRank> describe(const GpuWatch& gpus, bool with_times);

 private:
  /// What the kernel counts of any process.
  struct Use {
    ProcessTree::Member member;
    std::optional<std::int64_t> rank{};  ///< The PID of the one that it descends from.
    double cores = 0;
    double bytes_written_a_second = 0;
    Stillness turns{};
  };

  void add_threads(WatchedRank& rank, const StackWatch& watch, bool with_times);
  void add_children(WatchedRank& rank);
  /// Gives the stack's id among the rank's own frames, which get their source.
  StackId copy_stack(WatchedRank& rank, const Stacks& from, StackId stack);

  std::string host_;
  std::map<std::int64_t, Process> processes_;
  std::map<std::int64_t, Use> uses_;
  std::optional<double> followed_at_;
  double now_ = 0;
  std::int64_t last_looked_at_ = 0;
  python::Sources sources_;
  /// Of the rank that is being described.
  std::map<std::tuple<StackId, std::string, SourceLine>, StackId> copied_;
};

}  // namespace gpufacts::job
