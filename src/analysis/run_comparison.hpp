#pragma once

#include "model/run.hpp"
#include "model/units.hpp"

namespace gpufacts {

struct FigureChange {
  std::string_view key;
  std::string_view label;
  Unit unit;
  std::optional<double> before;
  std::optional<double> after;
};

/// Of a class of kernels, a cause of idle time, a kernel or a line.
struct TimeChange {
  std::string group;  ///< The id of its class or cause.
  std::string name;   ///< A kernel's name or a line's text; empty for a whole group.
  std::string file{};
  std::int64_t line = 0;
  double before = 0;
  double after = 0;
};

struct RunComparison {
  /// Those that at least one of the two has, the step's first.
  std::vector<FigureChange> figures{};
  /// Whether the times below are seconds in each step. Otherwise they are shares of the working span, from 0 to 1.
  bool is_per_step = false;
  // The largest change first. They are empty unless both runs were traced.
  std::vector<TimeChange> classes{};
  std::vector<TimeChange> causes{};
  std::vector<TimeChange> kernels{};
  std::vector<TimeChange> lines{};
  std::vector<std::string> findings_gone{};
  std::vector<std::string> findings_new{};
  /// What makes the two hard to compare.
  std::vector<std::string> notes{};

  /// Whether both ended alike, and their steps, or else their totals, differ no more than runs of one program do.
  bool is_equal = false;
};

RunComparison compare_runs(const Run& first, const Run& second);

}  // namespace gpufacts
