#include "commands/source.hpp"

#include <algorithm>

#include "analysis/health/rules.hpp"
#include "base/format.hpp"
#include "base/written_time.hpp"
#include "collect/collect.hpp"
#include "formats/snapshot_json.hpp"
#include "model/advice.hpp"
#include "os/files.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

void tell_fault(const Gpu& gpu, const Missing& fault, bool is_of_windows) {
  const auto in_its_terms = [&](std::string_view text) {
    return is_of_windows ? advice::on_windows(text) : std::string(text);
  };
  if (fault.reason == Reason::suspended || fault.reason == Reason::no_permission) return;
  const std::string name = formatted("GPU {}", gpu.index());
  if (fault.reason == Reason::timed_out) {
    tell(name + " did not answer in time.", in_its_terms(advice::for_a_silent_gpu));
  } else if (fault.reason == Reason::gpu_lost) {
    tell(name + " is lost: it has fallen off the bus or needs a reset.", in_its_terms(advice::for_a_lost_gpu));
  } else {
    tell(formatted("{} cannot be read ({}).", name, fault.text()), in_its_terms(advice::read_the_driver_log));
  }
}

std::string name_of_file(const std::string& path, const Arguments& arguments) {
  return path == "-" ? "standard input" : arguments.has(option::redact) ? "a file" : path;
}

}  // namespace

std::vector<Option> with_source_options(std::vector<Option> own) {
  own.insert(own.end(), {option::id, option::json, option::from, option::at, option::demo, option::redact,
                         option::timeout, option::no_wake});
  return own;
}

Request live_request(const Arguments& arguments, FieldSet fields) {
  fields.add({"name", "uuid", "pci.bus_id"}).add<Scope::system>({"driver_version", "cuda_version", "host.name"});
  fields.add(health::host_fields_of_failures());
  Request request = request_for(arguments, fields);
  request.may_start_cuda = false;
  // One that is late is found when it answers.
  constexpr double seconds_for_each_gpu = 2;
  request.gpu_timeout_seconds = seconds_for_each_gpu;
  return request;
}

bool reads_a_recording(const Arguments& arguments) {
  return arguments.has(option::from) || arguments.has(option::demo);
}

Redactor redactor_for(const Arguments& arguments) { return Redactor(arguments.has(option::redact)); }

void refuse_standard_input_twice(const Arguments& arguments, std::initializer_list<Option> files) {
  const auto is_a_dash = [&](const Option& file) { return arguments.text(file) == "-"; };
  if (std::ranges::count(arguments.operands, "-") + std::ranges::count_if(files, is_a_dash) > 1)
    refuse_arguments("standard input can be read only once");
}

void refuse_at_without_a_file(const Arguments& arguments) {
  if (arguments.has(option::at) && !arguments.has(option::from))
    refuse_arguments("--at needs --from, with a history or a log of several samples");
}

SavedMachine machine_from(const std::string& path, const Arguments& arguments, FileOptions options) {
  options.at = arguments.time(option::at);
  SavedMachine machine = load_machine(path, options);
  const std::size_t count = machine.samples.whole;
  const std::string name = name_of_file(path, arguments);
  if (arguments.has(option::at) && count <= 1 && !is_database(path))
    refuse_arguments(
        formatted("--at cannot choose a moment of {}: it is not a history, and has only one sample", name));
  if (const auto note = note_on_cuts(machine.samples, name)) tell(*note);
  const std::int64_t reported = machine.snapshot.system.integer("count").value_or(0);
  if (std::ssize(machine.snapshot.gpus) < reported)
    tell(formatted("The driver reported {}, but {} describes {}.", counted(static_cast<std::size_t>(reported), "GPU"),
                   name, machine.snapshot.gpus.size()));
  if (count > 1 && !arguments.has(option::at))
    tell(formatted("This is the last of the {} samples in {}. Choose another with --at.", count, name));
  return machine;
}

Snapshot read_machine(const Arguments& arguments, const FieldSet& fields) {
  arguments.forbid_together(option::from, option::demo);
  refuse_at_without_a_file(arguments);
  const Request request = request_for(arguments, fields);
  Snapshot snapshot;
  if (reads_a_recording(arguments)) {
    snapshot =
        arguments.has(option::demo) ? demo_snapshot() : machine_from(*arguments.text(option::from), arguments).snapshot;
    request.selection.apply(snapshot);
  } else {
    snapshot = collect(request);
  }
  redactor_for(arguments).hide_in(snapshot);
  return snapshot;
}

std::string local_time_of(const Snapshot& snapshot) {
  const std::optional<WallTime> time = moment_of_timestamp(snapshot.system.text("timestamp").value_or(""));
  return time ? local_date_and_time(*time) : "an unknown time";
}

std::string recording_label(const Arguments& arguments, const Snapshot& snapshot) {
  const auto path = arguments.text(option::from);
  const bool is_history = path && is_database(*path);
  if (!snapshot.recording.empty() && !is_history)
    return formatted("Recording, not this machine: {}", snapshot.recording);
  if (!path) return "";
  const std::string source = name_of_file(*path, arguments);
  if (is_history) {
    return formatted("Recording from {} at {}{}", source, local_time_of(snapshot),
                     snapshot.recording.empty() ? "" : ", with the means of that minute");
  }
  const Reading<std::string> time = snapshot.system.text("timestamp");
  return formatted("Recording from {}{}", source, time ? ", taken " + *time : "");
}

void tell_if_recorded(const Arguments& arguments, const Snapshot& snapshot) {
  if (reads_a_recording(arguments)) tell(recording_label(arguments, snapshot));
}

int report_faults(const Snapshot& snapshot) {
  const bool is_of_windows = runs_windows(snapshot);
  for (const Problem& problem : snapshot.problems) tell(problem.message, problem.advice);
  for (const Gpu& gpu : snapshot.gpus) {
    if (const auto fault = gpu.fault()) tell_fault(gpu, *fault, is_of_windows);
  }
  const std::optional<ErrorCode> failure = failure_of(snapshot);
  return failure ? static_cast<int>(*failure) : 0;
}

int report_faults(Snapshot snapshot, const Arguments& arguments) {
  redactor_for(arguments).hide_in(snapshot);
  return report_faults(snapshot);
}

int show_machine(const Arguments& arguments, const FieldSet& fields, const View& view,
                 const std::optional<Palette>& palette) {
  Snapshot snapshot = read_machine(arguments, fields);
  if (arguments.has(option::json)) {
    if (snapshot.recording.empty()) tell_if_recorded(arguments, snapshot);
    snapshot.keep_only(fields);
    print(to_json(snapshot));
    return report_faults(snapshot);
  }
  Style style = Style::of(standard_output);
  style.palette = palette;
  Page page;
  if (reads_a_recording(arguments))
    page = wrapped({}, recording_label(arguments, snapshot), style.width, Tone::warning);
  append_paragraph(page, view(snapshot, style.width));
  print(style.render(page));
  return report_faults(snapshot);
}

}  // namespace gpufacts
