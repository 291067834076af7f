#include "model/redact.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

std::string without_quotes(std::string_view message) {
  const std::size_t opening = message.find('"');
  const std::size_t closing = message.rfind('"');
  if (opening == closing) return std::string(message);
  return formatted("{}\"redacted{}", message.substr(0, opening), message.substr(closing));
}

std::string_view file_name_in(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// A path may have spaces, so all from its first word to the last word with a slash goes.
std::string without_paths(std::string_view message) {
  const auto has_slash = [](std::string_view word) { return contains(word, "/") && !contains(word, "Input/output"); };
  const auto is_public = [](std::string_view word) { return word.starts_with("/dev/") || word.starts_with("/usr/"); };
  const auto ends_a_clause = [](std::string_view word) { return word.ends_with(':'); };
  const std::vector<std::string_view> words = split(message, ' ');
  auto first = std::ranges::find_if(words, has_slash);
  if (first == words.end()) return std::string(message);
  const auto end = std::find_if(words.rbegin(), words.rend(), has_slash).base();
  const bool is_a_library = file_name_in(end[-1]).starts_with("lib");
  if (end - first == 1 && is_public(*first)) return std::string(message);
  // Where a relative path starts, or where the name of any other file ends, only the punctuation tells.
  if (!first->starts_with('/')) first = std::find_if(std::reverse_iterator(first), words.rend(), ends_a_clause).base();
  const auto rest = is_a_library ? end : std::find_if(end - 1, words.end() - 1, ends_a_clause) + 1;

  std::vector<std::string> kept(words.begin(), first);
  kept.push_back(formatted("redacted/{}", is_a_library ? file_name_in(end[-1]) : ends_a_clause(rest[-1]) ? ":" : ""));
  kept.insert(kept.end(), rest, words.end());
  return join(kept, " ");
}

void hide_paths_in(std::vector<Problem>& problems) {
  for (Problem& problem : problems) {
    problem.message = without_paths_and_quotes(problem.message);
    problem.unknown_keys.clear();
  }
}

void hide_folders_of(std::string& file) {
  if (contains(file, "/")) file = formatted("redacted/{}", file_name_in(file));
}

}  // namespace

std::string without_paths_and_quotes(std::string_view message) { return without_paths(without_quotes(message)); }

// Numbered, not hashed: a host name can be found again from its hash.
std::string Redactor::replacement_for(const Field& field, const std::string& text) {
  if (!is_on_ || text.empty()) return text;
  auto& numbers = numbers_[&field];
  const std::size_t number = numbers.emplace(text, numbers.size() + 1).first->second;
  if (field.name != "uuid") return formatted("redacted-{}", number);
  return formatted("{}-{:08x}-0000-0000-0000-000000000000", text.starts_with("MIG") ? "MIG" : "GPU", number);
}

void Redactor::hide_fields(Record& record) {
  // What a later release wrote may name anything.
  record.unknown_keys.clear();
  for (const auto& [field, reading] : std::vector(record.entries())) {
    if (field->is(personal) && reading)
      record.put(*field, Value(replacement_for(*field, std::get<std::string>(*reading))));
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
  for (RunGpu& gpu : run.gpus) {
    Recording& recording = gpu.recording;
    hide_fields(recording.gpu);
    for (Gpu& instance : recording.gpu.mig) hide_fields(instance);
    for_each_process(recording.gpu, [&](Process& process) { hide_fields(process); });
    recording.processes = recording.processes.map([&](std::vector<SeenProcess> all) {
      for (SeenProcess& seen : all) hide_fields(seen.process);
      return all;
    });
  }
  if (!run.profile) return;
  hide_paths_in(run.profile->problems);
  for (GpuProfile& gpu : run.profile->gpus) {
    for (IdleUse& idle : gpu.idle) hide_folders_of(idle.place.file);
    if (gpu.first_compilation) hide_folders_of(gpu.first_compilation->place.file);
    hide_folders_of(gpu.place_of_copies.file);
  }
}

void Redactor::hide_in(SavedRun& run) const {
  if (!is_on_) return;
  run.command.clear();
  for (SavedRun::Idle& idle : run.idle) hide_folders_of(idle.file);
}

void redact(Snapshot& snapshot) { Redactor(true).hide_in(snapshot); }

void redact(KernelLog& log) {
  for (LogEvent& event : log.events) event.process_name.clear();
}

}  // namespace gpufacts
