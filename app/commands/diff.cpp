#include <algorithm>
#include <deque>
#include <future>

#include "base/format.hpp"
#include "base/text.hpp"
#include "commands/commands.hpp"
#include "commands/compared_machines.hpp"
#include "formats/run_diff_json.hpp"
#include "terminal/output.hpp"
#include "views/hosts.hpp"
#include "views/run_diff.hpp"

namespace gpufacts {
namespace {

using Saved = std::variant<SavedMachine, Run>;

[[noreturn]] void refuse_mixture(const std::string& run_path, const std::string& machine_path) {
  refuse_arguments(formatted("{} is a run and {} is a machine, so they cannot be compared", run_path, machine_path));
}

// A few are parsed ahead on other cores, and only those few are ever in memory.
void add_all_but_the_first(ComparedMachines& machines, const std::vector<std::string>& paths,
                           const FileOptions& options) {
  const auto load = [&](const std::string& path) {
    Saved saved = load_machine_or_run(path, options);
    if (std::holds_alternative<Run>(saved)) refuse_mixture(path, paths.front());
    return std::get<SavedMachine>(std::move(saved));
  };
  const std::size_t ahead = std::clamp(std::thread::hardware_concurrency(), 2U, 4U);
  std::deque<std::future<SavedMachine>> loading;
  for (std::size_t next = 1; next < paths.size() || !loading.empty(); loading.pop_front()) {
    while (next < paths.size() && loading.size() < ahead)
      loading.push_back(std::async(std::launch::async, load, paths[next++]));
    machines.add_file(paths[next - loading.size()], loading.front().get());
  }
}

int diff_runs(const Arguments& arguments, Run before) {
  const std::vector<std::string>& paths = arguments.operands;
  if (paths.size() != 2)
    refuse_arguments(formatted("{} is a run, so `gpufacts diff` takes two files: before and after", paths[0]));
  for (const Option& option : {compare_all, option::id, option::from, option::at, option::demo}) {
    if (arguments.has(option))
      refuse_arguments(formatted("{} is for machines, but {} is a saved run", option.name, paths[0]));
  }
  Saved second = load_machine_or_run(paths[1], {});
  auto* after = std::get_if<Run>(&second);
  if (after == nullptr) refuse_mixture(paths[0], paths[1]);
  Redactor redactor = redactor_for(arguments);
  redactor.hide_in(before);
  redactor.hide_in(*after);
  const RunComparison comparison = compare_runs(before, *after);
  const auto name_of = [&](std::size_t place, const Run& run) {
    if (redactor.is_on()) return formatted("file {}", place + 1);
    return run.command.empty() ? paths[place] : formatted("{}: {}", paths[place], join(run.command, " "));
  };
  if (arguments.has(option::json)) {
    print(to_json(comparison));
  } else {
    print(run_diff_view(comparison, name_of(0, before), name_of(1, *after), Style::of(standard_output).width));
  }
  return comparison.is_equal ? 0 : found_something;
}

// Any files are compared too, and one host alone with this machine.
int diff_hosts(const Arguments& arguments) {
  ComparedMachines machines(arguments);
  for (const std::string& path : arguments.operands) machines.add_file(path, load_machine(path, {}));
  std::vector<hosts::HostSnapshot> unread;
  std::size_t through_smi = 0;
  Arguments unredacted = arguments;
  unredacted.values.erase(option::redact.name);
  const auto take = [&](std::span<const hosts::Outcome> all) {
    for (const hosts::Outcome& outcome : all) {
      hosts::HostSnapshot machine = snapshot_of(outcome, unredacted);
      if (machine.error) {
        unread.push_back({.host = machine.host, .error = hosts::shown_error(*machine.error, arguments)});
        continue;
      }
      if (machine.is_from_smi) ++through_smi;
      machines.add(machine.host, std::move(machine.snapshot));
    }
  };
  hosts::ask(arguments, {"snapshot"}, take, hosts::Pace::all_together);
  if (machines.size() == 1 && unread.empty()) machines.add_this_machine();

  const std::vector<Group> groups = machines.groups();
  if (arguments.has(option::json)) {
    const auto error_json = [](const auto& one) {
      return JsonObject().add("host", one.host).add("error", *one.error).done();
    };
    print(machines.json(groups).add("errors", json_array(unread, error_json)).done());
  } else {
    Page page = machines.view(groups);
    append_paragraph(page, smi_caveat(through_smi, "reports fewer fields to compare", columns_for_rows()));
    append_paragraph(page, hosts_view(unread, HostLayout::row_for_each_gpu, columns_for_rows()));
    print(page);
  }
  return !unread.empty() ? static_cast<int>(ErrorCode::failed) : groups.size() == 1 ? 0 : found_something;
}

int run_diff(const Arguments& arguments) {
  refuse_standard_input_twice(arguments, {option::from});
  if (arguments.has(option::hosts)) return diff_hosts(arguments);
  arguments.forbid_together(option::from, option::demo);
  const std::vector<std::string>& paths = arguments.operands;
  if (paths.empty())
    refuse_arguments(
        "`gpufacts diff` takes one file, to compare with this machine, or several, to compare with each other");
  // With --from, --at is for that file alone, so that two moments of one history can be compared.
  const std::optional<WallTime> at = arguments.has(option::from) ? std::nullopt : arguments.time(option::at);
  const FileOptions options{.at = at, .needs_availability = arguments.has(compare_all)};
  Saved first = load_machine_or_run(paths.front(), options);
  if (const auto* run = std::get_if<Run>(&first)) return diff_runs(arguments, *run);

  ComparedMachines machines(arguments);
  machines.add_file(paths.front(), std::get<SavedMachine>(std::move(first)));
  add_all_but_the_first(machines, paths, options);
  if (at && !machines.has_a_log()) refuse_arguments("--at needs a history, or a log of several samples");
  if (paths.size() == 1 || reads_a_recording(arguments)) machines.add_this_machine();
  const std::vector<Group> groups = machines.groups();
  if (arguments.has(option::json)) {
    print(machines.json(groups).done());
  } else {
    print(machines.view(groups));
  }
  return groups.size() == 1 ? 0 : found_something;
}

}  // namespace

Command diff_command() {
  return {.name = "diff",
          .summary = "Compare saved machines with each other or with this one, or compare two runs",
          .options = {compare_all, option::id, option::json, option::from, option::at, option::demo, option::hosts,
                      option::redact, option::timeout, option::no_wake},
          .run = run_diff,
          .operands = "FILE..."};
}

}  // namespace gpufacts
