#pragma once

#include "analysis/findings.hpp"
#include "formats/json.hpp"

namespace gpufacts {

/// What a command, or a span of time, cost.
struct Run {
  std::vector<std::string> command;  ///< Empty where work was only watched.
  double duration = 0;
  std::optional<int> exit_code;
  std::vector<track::Recording> gpus;
  std::vector<track::Finding> findings;
  std::vector<Problem> problems;
};

/// The document `gpufacts.run`.
Json to_json(const Run& run);
/// In the Trace Event format, which Perfetto opens.
Json to_trace(const Run& run);

}  // namespace gpufacts
