#pragma once

#include "model/recording.hpp"

namespace gpufacts {

/// One answer to "why is it slow?".
struct Finding {
  std::string_view id;
  std::optional<std::int64_t> gpu{};
  /// Roughly the share of the working time that it accounts for, from 0 to 1.
  double weight = 0;
  /// The share of the time that it speaks of in which its readings were measured.
  double coverage = 1;
  std::string evidence{};
  std::string_view advice{};
};

struct RunGpu {
  Recording recording;
  Reading<bool> used_by_command{};
  /// Why it is in no table, total or finding.
  std::optional<std::string> left_out{};
  /// From its first work to its last, which is what the findings cover.
  Reading<Stretch> working{};
};

/// What a command, or a span of time, cost.
struct Run {
  std::vector<std::string> command;  ///< Empty where work was only watched.
  double duration = 0;
  std::optional<int> exit_code{};
  std::vector<RunGpu> gpus{};
  std::vector<Finding> findings{};
  /// Those of the driver at the start. Outages are in each GPU's recording.
  std::vector<Problem> problems{};
};

}  // namespace gpufacts
