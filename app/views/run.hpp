#pragma once

#include "formats/run_json.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

using Figures = std::vector<std::pair<std::string, std::string>>;

/// "python train.py: 12.3 s, exit code 0"
std::string run_headline(const Run& run);
/// Labels and values, with a reason for each value that is missing.
Figures figures_of(const track::Recording& recording);

struct SharedFinding {
  std::string evidence;
  std::string_view advice;
};
/// Each kind of finding once, with the GPUs that share it.
std::vector<SharedFinding> shared_findings(const Run& run);

inline constexpr std::string_view whole_board_caveat = "Each figure covers the whole board, whichever process used it.";

Page run_view(const Run& run, int columns);

}  // namespace gpufacts
