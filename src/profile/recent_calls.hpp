#pragma once

#include <deque>

#include "profile/call_sites.hpp"
#include "profile/sliced.hpp"
#include "profile/step_finder.hpp"

namespace gpufacts::profile {

/// A kernel or a copy, as it ran on the GPU.
struct GpuWork {
  TimeSpan span;
  std::uint32_t device = 0;
  std::uint32_t stream = 0;
  std::uint32_t kind = 0;
  std::uint32_t shape = 0;
  double copied_bytes = 0;
};

/// Joins each call with its label and its kernels, which come in records of their own, and then tallies it.
class RecentCalls {
 public:
  explicit RecentCalls(const Definitions& definitions) : definitions_(definitions), sites_(definitions) {}

  /// Calls come in the order of their numbers.
  void add_call(std::int64_t number, std::int64_t thread, std::uint32_t symbol, double time, double held_seconds);
  /// It may come before its calls do.
  void add_label(const Site& site, std::vector<std::int64_t> numbers);
  /// Gives the context of its call. Work that ended after timing did may have wrong times, if it is a graph's.
  ContextId add_work(std::int64_t number, const GpuWork& work, bool has_outlived_timing);
  /// Tallies the calls up to this time, whose records have all come.
  void settle(double time, std::size_t memory_share);
  void finish() { steps_.finish(); }

  [[nodiscard]] const CallSites& sites() const { return sites_; }
  /// By the time at which the GPU ran them, as far as that is known.
  [[nodiscard]] const Sliced<CallTally>& tally() const { return tally_; }
  [[nodiscard]] const StepFinder& steps() const { return steps_; }
  /// The newest that were timed.
  [[nodiscard]] const std::deque<TimedCollective>& collectives() const { return collectives_; }
  [[nodiscard]] std::uint32_t collective_count() const { return collective_count_; }

 private:
  struct Call {
    double time;
    float held_seconds;
    ContextId context;
    std::optional<Site> site{};
    bool ends_operator = false;
    bool has_wrong_times = false;
    std::vector<GpuWork> work{};
  };
  struct Label {
    Site site;
    std::vector<std::int64_t> numbers;
  };

  Call* find(std::int64_t number);
  void apply_labels();
  void tally(const Call& call);

  const Definitions& definitions_;
  CallSites sites_;
  Sliced<CallTally> tally_;
  StepFinder steps_;
  std::deque<TimedCollective> collectives_;
  std::uint32_t collective_count_ = 0;

  std::deque<Call> calls_;
  std::int64_t next_number_ = 1;
  std::vector<Label> labels_;
  /// How long after its call the last timed work began.
  double queue_seconds_ = 0;
  std::size_t tallied_since_limit_ = 0;
  std::size_t memory_share_ = 1;
};

}  // namespace gpufacts::profile
