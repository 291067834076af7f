#include "commands/source.hpp"

#include "base/format.hpp"
#include "collect/collect.hpp"
#include "formats/snapshot_file.hpp"
#include "formats/snapshot_json.hpp"
#include "history/history_file.hpp"
#include "model/advice.hpp"
#include "model/redact.hpp"
#include "os/files.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

void tell_fault(const Gpu& gpu, const Missing& fault) {
  if (fault.reason == Reason::suspended || fault.reason == Reason::no_permission) return;
  const std::string name = formatted("GPU {}", gpu.index());
  if (fault.reason == Reason::timed_out) {
    tell(name + " did not answer in time.",
         "It may be hung: look for Xid lines in `sudo dmesg`. A slow machine may only need a longer --timeout.");
  } else if (fault.reason == Reason::gpu_lost) {
    tell(name + " is lost: it has fallen off the bus or needs a reset.",
         "Look for Xid lines in `sudo dmesg`, and reboot. If it happens again, check its power and seating.");
  } else {
    tell(formatted("{} cannot be read ({}).", name, fault.text()), advice::read_the_driver_log);
  }
}

}  // namespace

std::vector<Option> with_source_options(std::vector<Option> own) {
  own.insert(own.end(), {option::id, option::json, option::from, option::at, option::demo, option::redact,
                         option::timeout, option::no_wake});
  return own;
}

Request request_for(const Arguments& arguments, const FieldSet& fields) {
  Request request{.fields = fields};
  if (const auto list = arguments.text(option::id)) request.selection = Selection(*list);
  request.timeout_seconds = arguments.number(option::timeout, 0.001, 86400).value_or(default_timeout_seconds);
  request.may_wake = !arguments.has(option::no_wake);
  return request;
}

Request live_request(const Arguments& arguments, FieldSet fields) {
  fields.add({"name", "uuid", "pci.bus_id"}).add<Scope::system>({"driver_version", "cuda_version", "host.name"});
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

void refuse_at_without_a_history(const Arguments& arguments) {
  const std::optional<std::string> path = arguments.text(option::from);
  if (!arguments.has(option::at)) return;
  if (!path) refuse_arguments("--at needs --from with a history, as `gpufacts serve --history` writes one");
  history::open_for_reading(*path, formatted("--at cannot choose a moment of {}: ", *path));
}

Snapshot recalled_snapshot(history::Reader& reader, history::Second time) {
  history::Recalled recalled = reader.at(time);
  if (recalled.is_minute) {
    recalled.snapshot.recording =
        formatted("the means of the minute from {}",
                  utc_seconds(history::wall_time_at(history::round_down(time, history::minute))));
  }
  return std::move(recalled.snapshot);
}

Snapshot load_machine(const std::string& path, std::optional<WallTime> at) {
  if (!is_database(path)) return load_snapshot(path);
  history::Reader reader(path);
  return recalled_snapshot(reader, reader.recorded_second(at));
}

Snapshot read_machine(const Arguments& arguments, const FieldSet& fields) {
  arguments.forbid_together(option::from, option::demo);
  refuse_at_without_a_history(arguments);
  const Request request = request_for(arguments, fields);
  Snapshot snapshot;
  if (reads_a_recording(arguments)) {
    snapshot = arguments.has(option::demo) ? demo_snapshot()
                                           : load_machine(*arguments.text(option::from), arguments.time(option::at));
    request.selection.apply(snapshot);
  } else {
    snapshot = collect(request);
  }
  if (arguments.has(option::redact)) redact(snapshot);
  return snapshot;
}

std::string local_time_of(const Snapshot& snapshot) {
  const std::optional<WallTime> time = parse_utc_timestamp(snapshot.system.text("timestamp").value_or(""));
  return time ? local_date_and_time(*time) : "an unknown time";
}

std::string recording_label(const Arguments& arguments, const Snapshot& snapshot) {
  const auto path = arguments.text(option::from);
  const bool is_history = path && is_database(*path);
  if (!snapshot.recording.empty() && !is_history)
    return formatted("Recording, not this machine: {}", snapshot.recording);
  if (!path) return "";
  const std::string source = *path == "-" ? "standard input" : arguments.has(option::redact) ? "a file" : *path;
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
  for (const Problem& problem : snapshot.problems) tell(problem.message, problem.advice);
  for (const Gpu& gpu : snapshot.gpus) {
    if (const auto fault = gpu.fault()) tell_fault(gpu, *fault);
  }
  const std::optional<ErrorCode> failure = failure_of(snapshot);
  return failure ? static_cast<int>(*failure) : 0;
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
