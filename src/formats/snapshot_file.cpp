#include "formats/snapshot_file.hpp"

#include <algorithm>

#include "analysis/availability.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "catalog/derive.hpp"
#include "formats/run_reader.hpp"
#include "formats/saved_document.hpp"
#include "formats/saved_file.hpp"
#include "formats/saved_text.hpp"
#include "formats/smi_xml.hpp"
#include "formats/snapshot_json.hpp"

namespace gpufacts {
namespace {

constexpr std::string_view recorded_h100 =
#include "h100.json.inc"
    ;

void add_from_catalogue(Gpu& gpu) {
  const Reading<double> ceiling = either(gpu.number("power.max_limit"), gpu.number("enforced.power.limit"));
  for (const GpuKey key : std::to_array<GpuKey>({"power.draw", "power.draw.average", "power.draw.instant"})) {
    gpu.set(key, gpu.number(key).map([&](double watts) { return catalog::plausible_power(watts, ceiling); }));
  }
  catalog::derive(gpu);
}

Snapshot completed(Snapshot snapshot) {
  mark_what_is_absent(snapshot);
  return snapshot;
}

// A file that holds only some fields cannot show that a GPU is sound.
void add_availability(Gpu& gpu) {
  const bool tells_of_errors = !gpu["ecc.errors.uncorrected.volatile.total"].is(Reason::not_in_file);
  if (gpu["availability"].is(Reason::not_in_file) && tells_of_errors) derive_availability(gpu);
}

Snapshot from_smi(std::string_view xml) {
  Snapshot snapshot = completed(smi::snapshot_from_xml(xml));
  std::for_each(snapshot.gpus.begin(), snapshot.gpus.end(), add_from_catalogue);
  std::ranges::for_each(snapshot.gpus, derive_availability);
  return snapshot;
}

template <class Result>
Result parse(std::string bytes, Result (*from_json)(const Json&)) {
  const std::string text = decode_saved_text(std::move(bytes));
  const SavedDocument document = find_document(text);
  if (document.kind == SavedDocument::xml) return from_smi(document.text);
  return from_json(parse_json(document.text));
}

std::variant<Snapshot, SavedRun> snapshot_or_run_in(const Json& json) {
  if (is_saved_run(json)) return run_from_json(json);
  return snapshot_in(json);
}

template <class Result>
Result load(const std::string& path, Result (*from_json)(const Json&)) {
  return load_saved_file(path, [&](std::string bytes) { return parse(std::move(bytes), from_json); });
}

}  // namespace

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

Snapshot parse_snapshot(std::string bytes) { return parse(std::move(bytes), snapshot_in); }

Snapshot load_snapshot(const std::string& path) { return load(path, snapshot_in); }

std::variant<Snapshot, SavedRun> load_snapshot_or_run(const std::string& path) {
  return load(path, snapshot_or_run_in);
}

Snapshot demo_snapshot() { return parse_snapshot(std::string(recorded_h100)); }

}  // namespace gpufacts
