#include "commands/compared_machines.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "collect/collect.hpp"
#include "os/files.hpp"
#include "terminal/output.hpp"
#include "views/diff.hpp"

namespace gpufacts {
namespace {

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

}  // namespace

ComparedMachines::ComparedMachines(const Arguments& arguments)
    : arguments_(arguments),
      selection_(request_for(arguments, {}).selection),
      redactor_(redactor_for(arguments)),
      comparison_({.counts_everything = arguments.has(compare_all), .has_chosen_gpus = arguments.has(option::id)}) {}

void ComparedMachines::add(std::string name, Snapshot snapshot) {
  redactor_.hide_in(snapshot);
  comparison_.add(snapshot);
  names_.push_back(std::move(name));
}

void ComparedMachines::add_file(const std::string& path, SavedMachine machine) {
  try {
    selection_.apply(machine.snapshot);
  } catch (const Error& error) {
    throw Error(error.code(), formatted("in {}, {}", path, error.what()));
  }
  const bool has_moments = machine.samples.whole > 1 || is_database(path);
  has_a_log_ |= has_moments;
  std::string name = redactor_.is_on() ? formatted("file {}", size() + 1) : path;
  if (auto note = note_on_cuts(machine.samples, name)) notes_on_cuts_.push_back(std::move(*note));
  if (has_moments) name += " at " + local_time_of(machine.snapshot);
  add(std::move(name), std::move(machine.snapshot));
}

void ComparedMachines::add_this_machine() {
  if (const auto path = arguments_.text(option::from)) return add_file(*path, machine_from(*path, arguments_));
  const bool is_demo = arguments_.has(option::demo);
  Snapshot here = is_demo ? demo_snapshot() : collect(request_for(arguments_, FieldSet::all_but(live)));
  if (is_demo) selection_.apply(here);
  report_faults(here, arguments_);
  add(is_demo ? "the recording" : "this machine", std::move(here));
}

std::vector<Group> ComparedMachines::groups() const { return size() > 1 ? comparison_.groups() : std::vector<Group>(); }

std::vector<std::string> ComparedMachines::notes() const {
  if (size() < 2) return {};
  std::vector<std::string> notes = diff_notes(comparison_.shortfalls(), names_);
  notes.insert(notes.end(), notes_on_cuts_.begin(), notes_on_cuts_.end());
  return notes;
}

JsonObject ComparedMachines::json(const std::vector<Group>& groups) const {
  const auto group_json = [&](const Group& group) {
    return JsonObject()
        .add("machines", json_array(group.machines, [&](std::size_t machine) { return text_json(names_[machine]); }))
        .add("differences", json_array(group.differences, difference_json))
        .done();
  };
  return JsonObject("gpufacts.diff", 1)
      .add("equal", groups.size() == 1)
      .add("groups", json_array(groups, group_json))
      .add("notes", json_array(notes(), text_json));
}

Page ComparedMachines::view(const std::vector<Group>& groups) const {
  if (groups.empty()) return {Line("Too few machines could be read to compare any.")};
  return diff_view(groups, notes(), names_, Style::of(standard_output).width);
}

}  // namespace gpufacts
