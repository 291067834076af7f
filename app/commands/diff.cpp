#include "views/diff.hpp"

#include <algorithm>
#include <deque>
#include <future>

#include "base/format.hpp"
#include "base/text.hpp"
#include "commands/commands.hpp"
#include "commands/source.hpp"
#include "formats/json_object.hpp"
#include "formats/run_diff_json.hpp"
#include "formats/snapshot_file.hpp"
#include "os/files.hpp"
#include "terminal/output.hpp"
#include "views/hosts.hpp"
#include "views/run_diff.hpp"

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
  if (!difference.device.empty()) object.add("device", difference.device);
  return object.add("value", difference.value).add("usual", difference.usual).done();
}

JsonObject diff_json(const std::vector<Group>& groups, const std::vector<std::string>& names) {
  const auto group_json = [&](const Group& group) {
    const auto name_json = [&](std::size_t machine) { return Json{Value(valid_utf8(names[machine]))}; };
    return JsonObject()
        .add("machines", json_array(group.machines, name_json))
        .add("differences", json_array(group.differences, difference_json))
        .done();
  };
  return JsonObject("gpufacts.diff", 1).add("equal", groups.size() == 1).add("groups", json_array(groups, group_json));
}

using Saved = std::variant<Snapshot, SavedRun>;

[[noreturn]] void refuse_mixture(const std::string& run_path, const std::string& machine_path) {
  refuse_arguments(formatted("{} is a run and {} is a machine, so they cannot be compared", run_path, machine_path));
}

Snapshot chosen_from(Snapshot snapshot, const std::string& path, const Selection& selection) {
  try {
    selection.apply(snapshot);
  } catch (const Error& error) {
    throw Error(error.code(), formatted("in {}, {}", path, error.what()));
  }
  return snapshot;
}

// With --from, --at is for that file alone, so that two moments of one history can be compared.
std::optional<WallTime> time_for_operands(const Arguments& arguments) {
  if (!arguments.has(option::at) || arguments.has(option::from)) return std::nullopt;
  if (std::ranges::none_of(arguments.operands, is_database))
    refuse_arguments("--at needs a history, as `gpufacts serve --history` writes one");
  return arguments.time(option::at);
}

Saved load_operand(const std::string& path, std::optional<WallTime> at) {
  return is_database(path) ? load_machine(path, at) : load_snapshot_or_run(path);
}

std::string name_of_machine(const std::string& path, const Snapshot& snapshot) {
  return is_database(path) ? formatted("{} at {}", path, local_time_of(snapshot)) : path;
}

void add_file(Comparison& comparison, std::string& name, const Snapshot& snapshot) {
  comparison.add(snapshot);
  name = name_of_machine(name, snapshot);
}

// All but the first. A few are parsed ahead on other cores, and only those few are ever in memory.
void add_files(Comparison& comparison, std::vector<std::string>& names, const Arguments& arguments) {
  const std::vector<std::string>& paths = arguments.operands;
  const Selection selection = request_for(arguments, {}).selection;
  const std::optional<WallTime> at = time_for_operands(arguments);
  const auto load = [&](const std::string& path) {
    Saved saved = load_operand(path, at);
    if (std::holds_alternative<SavedRun>(saved)) refuse_mixture(path, paths.front());
    return chosen_from(std::get<Snapshot>(std::move(saved)), path, selection);
  };
  const std::size_t ahead = std::clamp(std::thread::hardware_concurrency(), 2U, 4U);
  std::deque<std::future<Snapshot>> loading;
  for (std::size_t next = 1; next < paths.size() || !loading.empty(); loading.pop_front()) {
    while (next < paths.size() && loading.size() < ahead)
      loading.push_back(std::async(std::launch::async, load, paths[next++]));
    add_file(comparison, names[next - loading.size()], loading.front().get());
  }
}

void add_this_machine(Comparison& comparison, std::vector<std::string>& names, Arguments arguments) {
  if (!arguments.has(option::from)) arguments.values.erase(option::at.name);
  const Snapshot here = read_machine(arguments, FieldSet::all_but(live));
  report_faults(here);
  comparison.add(here);
  const std::optional<std::string> path = arguments.text(option::from);
  names.push_back(path ? name_of_machine(*path, here) : arguments.has(option::demo) ? "the recording" : "this machine");
}

int diff_runs(const Arguments& arguments, const SavedRun& before) {
  const std::vector<std::string>& paths = arguments.operands;
  if (paths.size() != 2)
    refuse_arguments(formatted("{} is a run, so `gpufacts diff` takes two files: before and after", paths[0]));
  for (const Option& option : {compare_all, option::id, option::from, option::at, option::demo}) {
    if (arguments.has(option))
      refuse_arguments(formatted("{} is for machines, and {} is a run", option.name, paths[0]));
  }
  const Saved second = load_snapshot_or_run(paths[1]);
  const auto* after = std::get_if<SavedRun>(&second);
  if (after == nullptr) refuse_mixture(paths[0], paths[1]);
  const RunComparison comparison = compare_runs(before, *after);
  const auto name_of = [](const std::string& path, const SavedRun& run) {
    return run.command.empty() ? path : formatted("{}: {}", path, run.command);
  };
  if (arguments.has(option::json)) {
    print(to_json(comparison));
  } else {
    print(run_diff_view(comparison, name_of(paths[0], before), name_of(paths[1], *after),
                        Style::of(standard_output).width));
  }
  return comparison.is_equal ? 0 : found_something;
}

// Any files are compared too, and one host alone with this machine.
int diff_hosts(const Arguments& arguments) {
  const Selection selection = request_for(arguments, {}).selection;
  Comparison comparison(arguments.has(compare_all));
  std::vector<std::string> names = arguments.operands;
  for (std::string& path : names) add_file(comparison, path, chosen_from(load_machine(path, {}), path, selection));
  std::vector<hosts::HostSnapshot> unread;
  std::size_t through_smi = 0;
  const auto take = [&](std::span<const hosts::Outcome> all) {
    for (const hosts::Outcome& outcome : all) {
      const hosts::HostSnapshot machine = snapshot_of(outcome, arguments);
      if (machine.error) {
        unread.push_back(machine);
        continue;
      }
      comparison.add(machine.snapshot);
      names.push_back(machine.host);
      if (machine.is_from_smi) ++through_smi;
    }
  };
  hosts::ask(arguments, {"snapshot"}, take, hosts::Pace::all_together);
  if (names.size() == 1 && unread.empty()) add_this_machine(comparison, names, arguments);

  const std::vector<Group> groups = names.size() > 1 ? comparison.groups() : std::vector<Group>();
  if (arguments.has(option::json)) {
    const auto error_json = [](const auto& one) {
      return JsonObject().add("host", one.host).add("error", *one.error).done();
    };
    print(diff_json(groups, names).add("errors", json_array(unread, error_json)).done());
  } else {
    Page page = groups.empty() ? Page{Line("Too few machines could be read to compare any.")}
                               : diff_view(groups, names, Style::of(standard_output).width);
    append_paragraph(page, smi_caveat(through_smi, "gives fewer fields to compare", columns_for_rows()));
    append_paragraph(page, hosts_view(unread, columns_for_rows()));
    print(page);
  }
  return !unread.empty() ? static_cast<int>(ErrorCode::failed) : groups.size() == 1 ? 0 : found_something;
}

int run_diff(const Arguments& arguments) {
  if (arguments.has(option::hosts)) return diff_hosts(arguments);
  std::vector<std::string> names = arguments.operands;
  if (names.empty()) refuse_arguments("`gpufacts diff` takes one file to compare with this machine, or several");
  if (std::count(names.begin(), names.end(), "-") > 1) refuse_arguments("standard input can be read only once");
  const Selection selection = request_for(arguments, {}).selection;
  Saved first = load_operand(names.front(), time_for_operands(arguments));
  if (const auto* run = std::get_if<SavedRun>(&first)) return diff_runs(arguments, *run);

  Comparison comparison(arguments.has(compare_all));
  add_file(comparison, names.front(), chosen_from(std::get<Snapshot>(std::move(first)), names.front(), selection));
  add_files(comparison, names, arguments);
  if (names.size() == 1 || reads_a_recording(arguments)) add_this_machine(comparison, names, arguments);
  const std::vector<Group> groups = comparison.groups();
  if (arguments.has(option::json)) {
    print(diff_json(groups, names).done());
  } else {
    print(diff_view(groups, names, Style::of(standard_output).width));
  }
  return groups.size() == 1 ? 0 : found_something;
}

}  // namespace

Command diff_command() {
  return {.name = "diff",
          .summary = "What differs between saved machines, from this one, or between two runs",
          .options = {compare_all, option::id, option::json, option::from, option::at, option::demo, option::hosts,
                      option::timeout, option::no_wake},
          .run = run_diff,
          .operands = "FILE..."};
}

}  // namespace gpufacts
