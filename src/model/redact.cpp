#include "model/redact.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

constexpr std::string_view end_of_redacted_uuid = "-0000-0000-0000-000000000000";

std::string without_quotes(std::string_view message) {
  const std::size_t opening = message.find('"');
  const std::size_t closing = message.rfind('"');
  if (opening == closing) return std::string(message);
  return formatted("{}\"redacted{}", message.substr(0, opening), message.substr(closing));
}

bool is_public(std::string_view path) {
  constexpr std::array folders{"/dev/nvidia", "/usr/lib", "/usr/local/cuda"};
  return !contains(path, " ") &&
         std::ranges::any_of(folders, [&](const char* folder) { return path.starts_with(folder); });
}

// A path may have spaces, so only punctuation tells where it starts and ends. A shared library's name is known to end
// at the next space, and it stays.
std::string without_path(std::string_view clause) {
  const std::size_t first_slash = clause.find('/');
  if (const std::size_t backslash = clause.find('\\'); backslash != std::string_view::npos) {
    const bool is_on_a_drive = backslash >= 2 && clause[backslash - 1] == ':' && backslash < first_slash;
    return formatted("{}redacted/", clause.substr(0, is_on_a_drive ? backslash - 2 : 0));
  }
  const bool is_a_phrase =
      clause.starts_with("Input/output error") || lower(clause) == "driver/library version mismatch.";
  if (first_slash == std::string_view::npos || is_a_phrase) return std::string(clause);
  const bool is_absolute = first_slash == 0 || clause[first_slash - 1] == ' ';
  const std::size_t start = is_absolute ? first_slash : 0;
  const std::string_view from_its_name = base_name(clause);
  const std::string_view name = from_its_name.substr(0, from_its_name.find(' '));
  if (is_public(clause.substr(start, clause.size() - from_its_name.size() + name.size() - start)))
    return std::string(clause);
  const bool is_a_library = name.starts_with("lib") && contains(name, ".so");
  return formatted("{}redacted/{}", clause.substr(0, start), is_a_library ? from_its_name : "");
}

std::string without_paths(std::string_view message) {
  constexpr std::string_view separator = ": ";
  std::string kept;
  for (std::size_t end = message.find(separator); end != std::string_view::npos; end = message.find(separator)) {
    kept += without_path(message.substr(0, end)).append(separator);
    message.remove_prefix(end + separator.size());
  }
  return kept + without_path(message);
}

void hide_paths_in(std::vector<Problem>& problems) {
  for (Problem& problem : problems) {
    // It can hold a library's path, or what the user put in CUDA_VISIBLE_DEVICES.
    problem.message = without_paths(without_quotes(problem.message));
    problem.unknown_keys.clear();
  }
}

void hide_folders_of(std::string& file) {
  // Windows takes either separator, and both in one path.
  if (const auto last = file.find_last_of("\\/"); last != std::string::npos) file = "redacted/" + file.substr(last + 1);
}

void hide_folders_of(Place& place) {
  hide_folders_of(place.file);
  if (place.called_from) hide_folders_of(place.called_from->file);
  if (place.beneath) hide_folders_of(place.beneath->file);
}

void hide_folders_of(Phase& phase) {
  for (OperatorUse& use : phase.operators) hide_folders_of(use.place);
  for (IdleUse& use : phase.idle) hide_folders_of(use.place);
  for (DriverCallUse& use : phase.driver_calls) hide_folders_of(use.place);
}

void hide_folders_of(TracedProcess& process) {
  for (StackFrame& frame : process.stacks.frames) hide_folders_of(frame.line.file);
  hide_folders_of(process.whole);
  for (Phase& phase : process.phases) hide_folders_of(phase);
  if (process.first_compilation) hide_folders_of(process.first_compilation->place);
}

/// Processes are listed after a colon.
std::string without_processes(const std::string& text) { return text.substr(0, text.find(": ")); }

void hide_details_of(Finding& finding) {
  hide_folders_of(finding.place);
  // It ends in the user's own command.
  finding.command.clear();
  if (finding.id == FindingId::other_process) finding.evidence = without_processes(finding.evidence) + ".";
}

}  // namespace

// Numbered, not hashed: a host name can be found again from its hash.
std::string Redactor::replacement_for(const Field& field, const std::string& text) {
  if (!is_on_ || text.empty()) return text;
  auto& numbers = numbers_[&field];
  const std::size_t number = numbers.emplace(text, numbers.size() + 1).first->second;
  if (field.name != "uuid") return formatted("redacted-{}", number);
  return formatted("{}-{:08x}{}", text.starts_with("MIG") ? "MIG" : "GPU", number, end_of_redacted_uuid);
}

void Redactor::hide_fields(Record& record) {
  // What a later release wrote may name anything.
  record.unknown_keys.clear();
  for (const auto& [field, reading] : std::vector(record.entries())) {
    if (field->is(personal) && reading)
      record.put(*field, Value(replacement_for(*field, std::get<std::string>(*reading))));
    // A reason may quote the file that it could not read.
    if (!reading && contains(reading.missing().detail, "\""))
      record.put(*field, Missing{reading.missing().reason, without_quotes(reading.missing().detail)});
  }
}

void Redactor::hide_in(Snapshot& snapshot) {
  if (!is_on_) return;
  snapshot.for_each_record([&](Scope, Record& record) { hide_fields(record); });
  snapshot.unknown_keys.clear();
  hide_paths_in(snapshot.problems);
}

void Redactor::hide_in(Run& run) {
  if (!is_on_) return;
  if (!run.command.empty()) run.command = {"redacted"};
  hide_paths_in(run.problems);
  if (run.host.last_line) hide_folders_of(*run.host.last_line);
  if (auto& crash = run.host.first_crash; crash && crash->last_line) hide_folders_of(*crash->last_line);
  for (Finding& finding : run.findings) {
    hide_details_of(finding);
    hide_host(finding.host);
  }
  for (RunGpu& gpu : run.gpus) {
    hide_host(gpu.host);
    if (gpu.left_out) gpu.left_out = without_processes(*gpu.left_out);
    Recording& recording = gpu.recording;
    hide_fields(recording.gpu);
    for (Gpu& instance : recording.gpu.mig) hide_fields(instance);
    for_each_process(recording.gpu, [&](Process& process) { hide_fields(process); });
    recording.processes = recording.processes.map([&](std::vector<SeenProcess> all) {
      for (SeenProcess& seen : all) hide_fields(seen.process);
      return all;
    });
  }
  for (WatchedRank& rank : run.watched) {
    hide_host(rank.host);
    for (NcclSuspect& suspect : rank.suspects) hide_host(suspect.address);
    for (StackFrame& frame : rank.stacks.frames) hide_folders_of(frame.line.file);
    hide_folders_of(rank.thread.file);
    for (ThreadState& thread : rank.other_threads) hide_folders_of(thread.file);
    for (ChildState& child : rank.children) hide_folders_of(child.thread.file);
    // A short hash of an address could be searched.
    rank.identity.job = replacement_for(ProcessKey("container"), rank.identity.job);
  }
  if (!run.profile) return;
  hide_paths_in(run.profile->problems);
  for (TracedProcess& process : run.profile->processes) {
    hide_host(process.host);
    hide_folders_of(process);
  }
}

void Redactor::hide_host(std::string& name) { name = replacement_for(SystemKey("host.name"), name); }

bool is_redacted_uuid(std::string_view uuid) { return uuid.ends_with(end_of_redacted_uuid); }

void redact(Snapshot& snapshot) { Redactor(true).hide_in(snapshot); }

void redact(KernelLog& log) {
  Redactor redactor(true);
  for (LogEvent& event : log.events) {
    event.process_name.clear();
    event.host = redactor.replacement_for(SystemKey("host.name"), event.host);
  }
}

}  // namespace gpufacts
