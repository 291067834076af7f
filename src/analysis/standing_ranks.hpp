#pragma once

#include "analysis/ranks.hpp"
#include "base/grouping.hpp"
#include "base/time.hpp"
#include "model/finding.hpp"

// The words for the ranks of a job that stands still.
namespace gpufacts {

inline constexpr std::size_t most_named_groups = 3;

struct StandingRanks {
  JobRanks all;
  JobRanks waiting;
  JobRanks late;
  /// Those that wait, by their place.
  Grouping<std::string, const WatchedRank*> groups;
  /// For how long none has made progress.
  double seconds = never;

  [[nodiscard]] std::string hung_opening(bool may_end = false) const;
  /// " The other 7 wait for it in an all-reduce, at train.py:34."
  [[nodiscard]] std::string others_text(const JobRanks& but, std::string_view for_whom) const;
  /// "in an all-reduce", or "for its GPU".
  [[nodiscard]] std::string where(const WatchedRank& rank) const;
};

inline bool has_stack(const WatchedRank& rank) { return rank.thread.stack != 0; }
/// Their name, without its capital.
std::string in_a_sentence(const JobRanks& ranks);
/// " at train.py:34, in `step`", or nothing.
std::string at_place(const Place& place, const std::string& function = "");
/// Takes the rank beside which the status service was asked.
void add_what_nccl_says(const WatchedRank& asked, Finding& finding);

}  // namespace gpufacts
