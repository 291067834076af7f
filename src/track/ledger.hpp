#pragma once

#include <map>
#include <mutex>

#include "track/account.hpp"
#include "track/profiler_link.hpp"
#include "track/unseen_work.hpp"

namespace gpufacts::track {

/// Nothing while it is still being looked up.
using KnownPeaks = std::function<std::optional<Reading<Peak>>(Precision)>;

/// A tracker's ended regions by name, for any thread.
class Ledger {
 public:
  static constexpr std::size_t most_names = 4096;
  static constexpr std::size_t no_account = 0;

  /// no_account once there are too many names.
  std::size_t open(std::string_view name);
  [[nodiscard]] std::size_t find(std::string_view name) const;
  /// Its account is never used again, so regions that are under way are forgotten too.
  void forget(std::string_view name);

  /// These four pass on to UnseenWork. A region has no sight if a stream's work could not be timed.
  void note_region(EndedRegion region, const std::optional<UnseenWork::Sight>& sight);
  void expect_region(const EndedRegion& region);
  void note_that_no_work_is_unseen();
  [[nodiscard]] std::optional<double> unseen_work_shown_by(std::string_view name) const;
  /// Settles any doubt about unseen work by the readings so far.
  void sum_up(std::string_view name);

  void record(const EndedRegion& region);
  void count_untimed(std::size_t account, const Missing& why);
  /// Whether regions that end about now may be recorded much later, when the history has grown coarse.
  /// Takes since when their streams may have been busy, or nothing if none waits.
  void expect_late_regions(std::optional<double> busy_since);
  void settle(const Sample& sample, const History& history);

  /// The end of the last region of that name that samples do not cover yet.
  [[nodiscard]] std::optional<double> waiting_until(std::string_view name) const;
  /// Of a region that still waits, the part beyond the last sample counts as unmeasured, for the reason given.
  [[nodiscard]] Summary summary(std::string_view name, const Peaks& peaks, const Missing& why_waiting) const;
  /// Their starts are on the steady clock. Throws if the name was one too many.
  std::vector<Measurement> take(std::string_view name, const KnownPeaks& peaks);
  /// From the start of sampling up to a time.
  [[nodiscard]] Integral energy_until(double time) const;

 private:
  struct Regions {
    std::string name;
    Account sums{};
    UnreadRegions unread{};

    void count_untimed(const Missing& why);
  };
  /// A copy, since the sampler may hang with its own.
  struct Samples {
    Timeline energy{0};
    Timeline throttling{0};
    EnergyState energy_state;

    [[nodiscard]] History history() const { return {.energy = energy, .throttling = throttling}; }
    [[nodiscard]] double end() const { return history().end(); }
    void settle(Regions& regions) const;
  };
  /// Of its regions so far, for unseen work.
  void withdraw_times(std::size_t account);
  [[nodiscard]] std::size_t account_of(std::string_view name) const;
  [[nodiscard]] bool is_full() const { return accounts_.size() == most_names; }

  mutable std::mutex mutex_;
  std::map<std::string, std::size_t, std::less<>> account_of_name_;
  std::map<std::size_t, Regions> accounts_;
  std::size_t last_account_ = no_account;
  Samples newest_;
  Gaps gaps_;
  double late_since_ = never;
  std::optional<Samples> for_late_regions_;
  UnseenWork unseen_;
  ProfilerLink profiler_;
};

}  // namespace gpufacts::track
