#include "commands/check_options.hpp"

#include <algorithm>
#include <cctype>

namespace gpufacts {

health::Criteria criteria_for(const Arguments& arguments) {
  constexpr std::int64_t most_devices = 4096;
  health::Criteria criteria{.expected_gpus = arguments.integer(option::expect_gpus, 0, most_devices),
                            .expected_nics = arguments.integer(option::expect_nics, 0, most_devices),
                            .expected_model = arguments.text(option::expect_model),
                            .has_chosen_gpus = arguments.has(option::id)};
  if (criteria.expected_model &&
      std::ranges::none_of(*criteria.expected_model, [](unsigned char letter) { return std::isalnum(letter) != 0; }))
    refuse_arguments("--expect-model takes a model's name, such as \"H100 SXM\"");
  if (const auto ids = arguments.text(option::ignore)) criteria.ignored = health::check_ids_in(*ids);
  criteria.since = arguments.time(option::since);
  return criteria;
}

}  // namespace gpufacts
