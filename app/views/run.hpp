#pragma once

#include "model/run.hpp"
#include "terminal/line.hpp"
#include "views/run_notes.hpp"

namespace gpufacts {

/// "python train.py: 12.3 s, exit code 0"
std::string run_headline(const Run& run);

using Figures = std::vector<std::pair<std::string, std::string>>;
/// Labels and values, with a reason for each value that is missing. Means cover the working span, if there is one.
Figures figures_of(const Recording& recording, const Reading<Interval>& working);

/// The findings of one kind that call for the same thing.
struct FindingGroup {
  /// That of the first, with its GPU. Empty for findings that have none.
  std::string headline{};
  /// Each different piece of evidence, with its GPUs.
  std::vector<std::string> evidence{};
  std::string_view advice{};
  std::string command{};  ///< As a shell takes it.
  std::vector<const Finding*> members{};
};
std::vector<FindingGroup> finding_groups(const Run& run);

std::vector<const RunGpu*> shown_gpus(const Run& run);

inline constexpr std::string_view whole_board_caveat = "Each figure covers the whole board, whichever process used it.";

Page run_view(const Run& run, int columns);

}  // namespace gpufacts
