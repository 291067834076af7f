#include "views/diff.hpp"

#include <algorithm>
#include <deque>
#include <future>

#include "base/format.hpp"
#include "base/text.hpp"
#include "commands/commands.hpp"
#include "commands/source.hpp"
#include "formats/json_object.hpp"
#include "formats/snapshot_file.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

constexpr Option compare_all{"--all", "", "", "Also compare identifiers and moving readings"};

Json difference_json(const Difference& difference) {
  const auto numbers = [](const auto& list) {
    return json_array(list, [](auto number) { return Json{Value(std::int64_t{number})}; });
  };
  JsonObject object;
  object.add("field", difference.field).add("gpus", numbers(difference.gpus));
  if (difference.pair) object.add("pair", numbers(std::array{difference.pair->first, difference.pair->second}));
  return object.add("value", difference.value).add("usual", difference.usual).done();
}

Json diff_json(const std::vector<Group>& groups, const std::vector<std::string>& names) {
  const auto group_json = [&](const Group& group) {
    const auto name_json = [&](std::size_t machine) { return Json{Value(valid_utf8(names[machine]))}; };
    return JsonObject()
        .add("machines", json_array(group.machines, name_json))
        .add("differences", json_array(group.differences, difference_json))
        .done();
  };
  return JsonObject("gpufacts.diff", 1)
      .add("equal", groups.size() == 1)
      .add("groups", json_array(groups, group_json))
      .done();
}

Snapshot load_chosen(const std::string& path, const Selection& selection) {
  Snapshot snapshot = load_snapshot(path);
  try {
    selection.apply(snapshot);
  } catch (const Error& error) {
    throw Error(error.code(), formatted("in {}, {}", path, error.what()));
  }
  return snapshot;
}

// A few are parsed ahead on other cores, and only those few are ever in memory.
void add_files(Comparison& comparison, const std::vector<std::string>& paths, const Selection& selection) {
  const std::size_t ahead = std::clamp(std::thread::hardware_concurrency(), 2U, 4U);
  std::deque<std::future<Snapshot>> loading;
  for (std::size_t next = 0; next < paths.size() || !loading.empty(); loading.pop_front()) {
    while (next < paths.size() && loading.size() < ahead)
      loading.push_back(std::async(std::launch::async, load_chosen, paths[next++], selection));
    comparison.add(loading.front().get());
  }
}

int run_diff(const Arguments& arguments) {
  std::vector<std::string> names = arguments.operands;
  if (names.empty()) refuse_arguments("`gpufacts diff` takes one file to compare with this machine, or several");
  if (std::count(names.begin(), names.end(), "-") > 1) refuse_arguments("standard input can be read only once");
  Comparison comparison(arguments.has(compare_all));
  add_files(comparison, names, request_for(arguments, {}).selection);
  if (names.size() == 1 || reads_a_recording(arguments)) {
    const Snapshot here = read_machine(arguments, FieldSet::all_but(live));
    report_faults(here);
    comparison.add(here);
    names.push_back(
        arguments.text(option::from).value_or(arguments.has(option::demo) ? "the recording" : "this machine"));
  }
  const std::vector<Group> groups = comparison.groups();
  if (arguments.has(option::json)) {
    print(diff_json(groups, names));
  } else {
    print(diff_view(groups, names, Style::of(standard_output).width));
  }
  return groups.size() == 1 ? 0 : found_something;
}

}  // namespace

Command diff_command() {
  return {
      .name = "diff",
      .summary = "What differs between saved machines, or from this one",
      .options = {compare_all, option::id, option::json, option::from, option::demo, option::timeout, option::no_wake},
      .run = run_diff,
      .operands = "FILE..."};
}

}  // namespace gpufacts
