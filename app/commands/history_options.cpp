#include "commands/history_options.hpp"

namespace gpufacts {

std::string history_path(const Arguments& arguments) {
  if (!arguments.has(option::history))
    refuse_arguments("name a history with --from FILE; `gpufacts serve --history FILE` records one");
  return *arguments.text(option::history);
}

TypedPeriod typed_period(const Arguments& arguments) {
  const WallTime now = wall_time();
  const auto second_in = [&](const Option& option) {
    const std::optional<WallTime> time = arguments.time(option, now);
    return time ? std::optional(history::second_of(*time)) : std::nullopt;
  };
  const TypedPeriod period{second_in(option::period_start), second_in(option::period_end), history::second_of(now)};
  if (period.start && period.end && *period.start >= *period.end) refuse_arguments("--since must be before --until");
  return period;
}

}  // namespace gpufacts
