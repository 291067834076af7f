#include "formats/snapshot_file.hpp"

#include <algorithm>

#include "analysis/availability.hpp"
#include "analysis/health/driver_start.hpp"
#include "analysis/health/rules.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "catalog/derive.hpp"
#include "formats/bug_report_file.hpp"
#include "formats/json_plain.hpp"
#include "formats/run_json.hpp"
#include "formats/saved_file.hpp"
#include "formats/smi_answers.hpp"
#include "formats/smi_failures.hpp"
#include "formats/snapshot_json.hpp"
#include "model/plausible.hpp"

namespace gpufacts {
namespace {

constexpr std::string_view recorded_h100 =
#include "h100.json.inc"
    ;

Snapshot completed(Snapshot snapshot) {
  mark_what_is_absent(snapshot);
  for (Gpu& gpu : snapshot.gpus) {
    withdraw_implausible_readings(gpu);
    for_each_process(gpu, mask_commands);
  }
  return snapshot;
}

// A file that holds only some fields cannot show that a GPU is sound. What it says itself stands, unless `check` would
// fail that GPU: an earlier release knew fewer faults.
void add_availability(Snapshot& snapshot) {
  const auto tells_of_errors = [](const Gpu& gpu) {
    return !gpu["ecc.errors.uncorrected.volatile.total"].is(Reason::not_in_file);
  };
  if (std::ranges::none_of(snapshot.gpus, tells_of_errors)) return;
  health::Evidence evidence{.snapshot = std::move(snapshot)};
  for (Gpu& gpu : evidence.snapshot.gpus) {
    const health::Subject subject{gpu, nullptr, evidence};
    const bool is_unsaid = gpu["availability"].is(Reason::not_in_file);
    const auto hides_a_fault = [&] {
      return availability_of(gpu) != Availability::faulty && health::present_failure_of(subject);
    };
    if (tells_of_errors(gpu) && (is_unsaid || hides_a_fault())) derive_availability(gpu, evidence);
  }
  snapshot = std::move(evidence.snapshot);
}

Reading<KernelLog> own_lines(const Snapshot& machine, const Reading<KernelLog>& log) {
  return log.map([&](const KernelLog& all) -> Reading<KernelLog> {
    if (auto own = all.of_machine(machine.system.text("host.name").value_or(""))) return *std::move(own);
    return Missing{Reason::no_data, "the kernel log has lines of several hosts"};
  });
}

SavedMachine reported_machine(Snapshot reported, SampleCounts samples, Reading<KernelLog> log) {
  Snapshot snapshot = completed(std::move(reported));
  std::ranges::for_each(snapshot.gpus, catalog::derive);
  add_availability(snapshot);
  if (log) note_grave_log_lines(snapshot, own_lines(snapshot, log));
  return {std::move(snapshot), samples, std::move(log)};
}

// People paste the kernel's lines and the output of other commands beside nvidia-smi's.
SavedMachine from_smi(SavedInput& file, const FileOptions& options) {
  constexpr std::size_t most_pasted_bytes = std::size_t{1} << 20U;
  const bool is_a_message = file.kind() == SavedKind::smi_message;
  SavedLogReader lines(options.log_times);
  std::string paste;
  std::size_t bytes = 0;
  file.also_pass_to([&](std::string_view part) {
    if (contains(part, "NVRM:") || contains(part, "SXid (") || is_a_message) lines.add(part);
    bytes += part.size();
    paste = bytes <= most_pasted_bytes && !options.at ? paste.append(part) : "";
  });
  const ChosenSample sample = choose_sample(file, options.at);
  KernelLog pasted{.events = lines.take_events(), .is_saved = true};
  const bool tells_nothing = std::ranges::all_of(pasted.events, &LogEvent::is_a_start);
  Reading<KernelLog> log = tells_nothing ? Reason::not_in_file : Reading<KernelLog>(std::move(pasted));

  Snapshot snapshot = is_a_message ? smi::snapshot_from_message(sample.document.text)
                                   : smi::snapshot_from_answers(sample, file.kind(), paste);
  for (Problem& problem : snapshot.problems) problem = health::explained(problem, own_lines(snapshot, log));
  return reported_machine(std::move(snapshot), sample.counts, std::move(log));
}

KernelLog kernel_log_in(SavedInput& file, const LogTimes& times) {
  SavedLogReader reader(times);
  bool is_empty = true;
  bool is_a_log = false;
  while (!file.has_ended()) {
    const std::string part = file.next_part();
    is_empty = is_empty && trim(part).empty();
    is_a_log = is_a_log || has_a_kernel_line(part);
    reader.add(part);
  }
  KernelLog log{.events = reader.take_events(), .is_saved = true};
  if (is_a_log || !log.events.empty()) return log;
  throw Error(ErrorCode::bad_input,
              formatted("it {}. `sudo dmesg -T` and `sudo journalctl -k` write one",
                        is_empty ? "is empty, and so no kernel log" : "holds no line of a kernel log"));
}

template <class Result>
Result parse(TextStream text, const FileOptions& options, const auto& from_json) {
  SavedInput file(std::move(text));
  if (file.kind() == SavedKind::json) {
    // Most files are one document and nothing else, so they need no search for others.
    if (const auto json = parse_plain_json(file.whole_text().value_or("")))
      return from_json(*json, SampleCounts(), options);
    const ChosenSample sample = choose_sample(file, options.at);
    return from_json(parse_json(sample.document.text), sample.counts, options);
  }
  if (file.kind() == SavedKind::bug_report) {
    const BugReport report = read_bug_report(file, options.log_times);
    const SampleCounts samples = report.sections.is_whole ? SampleCounts() : SampleCounts{.whole = 0, .cut_off = 1};
    return reported_machine(snapshot_in(report), samples, report.log);
  }
  if (file.kind() != SavedKind::kernel_log) return from_smi(file, options);
  if (!options.may_be_only_a_log)
    throw Error(ErrorCode::bad_input,
                "it is a kernel log, which describes no machine. `gpufacts check --from` gives its verdict");
  return SavedMachine{.snapshot = {}, .log = kernel_log_in(file, options.log_times), .is_only_a_log = true};
}

SavedMachine machine_in(const Json& json, const SampleCounts& samples, const FileOptions& options) {
  return {.snapshot = options.needs_availability ? snapshot_in(json) : completed(snapshot_from_json(json)),
          .samples = samples};
}

std::variant<SavedMachine, Run> machine_or_run_in(const Json& json, const SampleCounts& samples,
                                                  const FileOptions& options) {
  if (!is_saved_run(json)) return machine_in(json, samples, options);
  if (samples.whole > 1)
    throw Error(ErrorCode::bad_input, "it holds more than one run; save each in a file of its own");
  return run_from_json(json, options.timelines);
}

}  // namespace

// nvidia-smi gives the whole command line as the name of a process that has retitled itself.
void mask_commands(Process& process) {
  for (const ProcessKey key : {ProcessKey("name"), ProcessKey("command")}) {
    if (process[key]) process.set(key, mask_secrets(*process.text(key)));
  }
}

void mark_what_is_absent(Snapshot& snapshot) {
  const FieldSet every_field = FieldSet::all_but(live);
  for (Gpu& gpu : snapshot.gpus) {
    if (gpu.processes == Reason::not_read) gpu.processes = Reason::not_in_file;
    for (Gpu& instance : gpu.mig) {
      if (instance.processes == Reason::not_read) instance.processes = Reason::not_in_file;
    }
  }
  snapshot.for_each_record(
      [&](Scope scope, Record& record) { record.fill(scope, every_field, {Reason::not_in_file}); });
}

Snapshot snapshot_in(const Json& json) {
  Snapshot snapshot = completed(snapshot_from_json(json));
  add_availability(snapshot);
  return snapshot;
}

SavedMachine parse_machine(TextStream text, const FileOptions& options) {
  return parse<SavedMachine>(std::move(text), options, machine_in);
}

std::variant<SavedMachine, Run> parse_machine_or_run(TextStream text, const FileOptions& options) {
  return parse<std::variant<SavedMachine, Run>>(std::move(text), options, machine_or_run_in);
}

KernelLog parse_kernel_log(TextStream text, const LogTimes& times) {
  SavedInput file(std::move(text), SavedInput::Expected::a_kernel_log);
  if (file.kind() == SavedKind::kernel_log) return kernel_log_in(file, times);
  const Reading<KernelLog> log = read_bug_report(file, times).log;
  return log ? *log : throw Error(ErrorCode::bad_input, "this bug report has no kernel log in it");
}

Snapshot parse_snapshot(std::string bytes) { return parse_machine(TextStream(std::move(bytes))).snapshot; }

Snapshot load_snapshot(const std::string& path) {
  return load_saved_file(path, [](ByteSource bytes) { return parse_machine(TextStream(std::move(bytes))).snapshot; });
}

Snapshot demo_snapshot() { return parse_snapshot(std::string(recorded_h100)); }

}  // namespace gpufacts
