#pragma once

#include <set>

#include "model/profile.hpp"
#include "profile/period.hpp"

namespace gpufacts::profile {

/// Steps that were counted, in windows and through the pauses between them.
struct CountedSteps {
  std::size_t launches = 0;  ///< In each.
  std::int64_t count = 0;
  std::vector<TimeSpan> spans{};
  bool is_micro_batch = false;

  [[nodiscard]] double seconds() const;
};

/// Finds the period of one process's kernels, one window at a time.
class StepFinder {
 public:
  void add(const Launch& launch, bool is_optimizer);
  [[nodiscard]] std::size_t launch_count() const { return launches_.size(); }

  /// If the window so far shows the step, counts its steps, starts the next window and gives true.
  bool try_to_close();
  /// Starts the next window, whether or not this one shows the step.
  void close(bool is_cut_short);

  /// Nothing unless a third of the windows agree.
  [[nodiscard]] std::optional<CountedSteps> steps() const;

 private:
  /// The steps by one anchor.
  struct Series {
    std::uint32_t anchor;
    CountedSteps steps;
    Launch last;
    std::size_t windows = 0;
  };

  bool count_steps(bool is_forced, bool is_cut_short);
  [[nodiscard]] const Period* likeliest_step(const std::vector<Period>& periods) const;
  [[nodiscard]] std::vector<Launch> starts_of(const Period& period) const;
  static void extend(Series& series, const std::vector<Launch>& starts);

  std::vector<Launch> launches_;
  std::set<std::uint32_t> optimizer_kernels_;
  std::vector<Series> series_;
  std::size_t windows_ = 0;
};

}  // namespace gpufacts::profile
