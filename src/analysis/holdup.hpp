#pragma once

#include "model/finding.hpp"
#include "model/job.hpp"

namespace gpufacts {

/// From here a wait for data, a lock or a file is a hang even where no other rank waits.
inline constexpr double longest_ordinary_wait = 59;
inline constexpr std::string_view advice_for_an_exit =
    "Its last messages say why. Every rank must run the same number of steps.";

/// What keeps one rank from going on.
struct Holdup {
  /// Of several ranks, the one with the last of these explains the job: one that blocks may wait for one that works.
  enum class Kind : std::uint8_t {
    blocked,     ///< It waits for something, which is a hang if others wait for it.
    passing,     ///< It does something that ends by itself, or that a person has asked for.
    deadlocked,  ///< What it waits for will not come.
  };

  Kind kind;
  /// What follows the rank's name: "waits for a lock".
  std::string words;
  std::string advice;
  Place place{};
  /// Of the place.
  std::string function{};
  /// A further sentence, with a blank before it.
  std::string more{};
  /// Where it is no hang.
  FindingId id = FindingId::waiting;
  /// It is the job's own work, which needs no word while nobody waits for it.
  bool is_work = false;
  /// One long call looks the same as one that never returns.
  bool may_end = false;
  /// Work of no known kind looks the same as a loop that never ends.
  bool may_never_end = false;
};

/// For a rank that does not wait for a GPU or a collective.
Holdup holdup_of(const WatchedRank& rank);

}  // namespace gpufacts
