#include "model/bench_result.hpp"

#include <set>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts::bench {

std::vector<std::string_view> test_names() {
  std::vector<std::string_view> names;
  for (const Test& test : tests) names.push_back(test.name);
  return names;
}

std::vector<const Test*> tests_named(std::string_view list) {
  std::set<const Test*> chosen;
  for (const std::string_view item : split(list, ',')) {
    const std::string word = lower(trim(item));
    const std::vector<std::string_view> names = test_names();
    bool is_known = false;
    for (const Test& test : tests) {
      if (test.name != word && !test.name.starts_with(word + ".")) continue;
      chosen.insert(&test);
      is_known = true;
    }
    if (!is_known)
      throw Error(ErrorCode::bad_input,
                  formatted("no test is named \"{}\"; there are {}", item, join({names.begin(), names.end()}, ", ")));
  }
  return {chosen.begin(), chosen.end()};
}

std::string Result::title() const { return peer ? formatted("peer to GPU {}", *peer) : std::string(test->name); }

}  // namespace gpufacts::bench
