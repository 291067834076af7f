#pragma once

#include "arguments/command.hpp"
#include "history/reader.hpp"

// The options by which `history` and `usage` choose a file and a period.
namespace gpufacts {

namespace option {
inline constexpr Option history{"--from", "", "FILE", "A history file written by `gpufacts serve --history`"};
inline constexpr Option period_start{"--since", "", "TIME", "From this time on: 03:12, yesterday, 2h ago, 7d"};
inline constexpr Option period_end{"--until", "", "TIME", "Up to this time"};
}  // namespace option

std::string history_path(const Arguments& arguments);

struct TypedPeriod {
  std::optional<history::Second> start;
  std::optional<history::Second> end;
  history::Second now;
};
TypedPeriod typed_period(const Arguments& arguments);

}  // namespace gpufacts
