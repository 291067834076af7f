#include "os/processes.hpp"

#include "base/text.hpp"

namespace gpufacts {

std::string_view variable_in(std::string_view environment, std::string_view name) {
  for (const std::string_view entry : split(environment, '\0')) {
    if (entry.starts_with(name) && entry.substr(name.size()).starts_with('=')) return entry.substr(name.size() + 1);
  }
  return {};
}

ProcessDetails ProcessDetails::unknown(const Missing& why) {
  return {.name = why,
          .command = why,
          .user_id = why,
          .started = why,
          .membership = membership_in(why),
          .pod_names = {why, why, why}};
}

bool descends_from_us(std::int64_t pid) {
  constexpr int most_generations = 64;
  for (int generation = 0; generation < most_generations && pid > 1 && pid != own_pid(); ++generation)
    pid = parent_of(pid).value_or(0);
  return pid == own_pid();
}

}  // namespace gpufacts
