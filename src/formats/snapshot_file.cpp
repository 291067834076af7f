#include "formats/snapshot_file.hpp"

#include <algorithm>

#include "analysis/availability.hpp"
#include "base/secrets.hpp"
#include "catalog/derive.hpp"
#include "formats/bug_report_file.hpp"
#include "formats/run_json.hpp"
#include "formats/saved_document.hpp"
#include "formats/saved_file.hpp"
#include "formats/smi_failures.hpp"
#include "formats/smi_text.hpp"
#include "formats/smi_xml.hpp"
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

// A file that holds only some fields cannot show that a GPU is sound.
void add_availability(Gpu& gpu) {
  const bool tells_of_errors = !gpu["ecc.errors.uncorrected.volatile.total"].is(Reason::not_in_file);
  if (gpu["availability"].is(Reason::not_in_file) && tells_of_errors) derive_availability(gpu);
}

Snapshot with_derived_fields(Snapshot reported) {
  Snapshot snapshot = completed(std::move(reported));
  std::ranges::for_each(snapshot.gpus, catalog::derive);
  std::ranges::for_each(snapshot.gpus, add_availability);
  return snapshot;
}

SavedMachine from_smi(const SavedText& file, const ChosenSample& sample) {
  if (file.kind() == SavedKind::bug_report)
    return {.snapshot = with_derived_fields(snapshot_in_bug_report(file.text())),
            .bug_report = std::string(file.text())};
  const SavedDocument& document = sample.document;
  Snapshot snapshot = (file.kind() == SavedKind::xml ? smi::snapshot_from_xml : smi::snapshot_from_text)(document.text);
  smi::add_failures(snapshot, document.before, document.from_here_on);
  return {with_derived_fields(std::move(snapshot)), sample.counts};
}

template <class Result>
Result parse(std::string bytes, std::optional<WallTime> at, const auto& from_json) {
  const SavedText file(std::move(bytes));
  const ChosenSample sample = choose_sample(file, at);
  if (file.kind() != SavedKind::json) return from_smi(file, sample);
  return from_json(parse_json(sample.document.text), sample.counts);
}

SavedMachine machine_in(const Json& json, const SampleCounts& samples) {
  return {.snapshot = snapshot_in(json), .samples = samples};
}

std::variant<SavedMachine, Run> machine_or_run_in(const Json& json, const SampleCounts& samples, Timelines timelines) {
  if (!is_saved_run(json)) return machine_in(json, samples);
  if (samples.whole > 1)
    throw Error(ErrorCode::bad_input, "it holds more than one run; save each in a file of its own");
  return run_from_json(json, timelines);
}

}  // namespace

// nvidia-smi gives the whole command line as the name of a process that has retitled itself.
void mask_commands(Process& process) {
  for (const ProcessKey key : {ProcessKey("name"), ProcessKey("command")}) {
    if (process[key]) process.set(key, mask_secrets(*process.text(key)));
  }
}

Reading<KernelLog> SavedMachine::kernel_log() const { return kernel_log_in_bug_report(bug_report, wall_time()); }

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
  std::ranges::for_each(snapshot.gpus, add_availability);
  return snapshot;
}

SavedMachine parse_machine(std::string bytes, std::optional<WallTime> at) {
  return parse<SavedMachine>(std::move(bytes), at, machine_in);
}

std::variant<SavedMachine, Run> parse_machine_or_run(std::string bytes, std::optional<WallTime> at,
                                                     Timelines timelines) {
  const auto from_json = [&](const Json& json, const SampleCounts& samples) {
    return machine_or_run_in(json, samples, timelines);
  };
  return parse<std::variant<SavedMachine, Run>>(std::move(bytes), at, from_json);
}

Snapshot parse_snapshot(std::string bytes) { return parse_machine(std::move(bytes)).snapshot; }

Snapshot load_snapshot(const std::string& path) { return load_saved_file(path, parse_snapshot); }

Snapshot demo_snapshot() { return parse_snapshot(std::string(recorded_h100)); }

}  // namespace gpufacts
