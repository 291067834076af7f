#include "formats/smi_answers.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "formats/error_messages.hpp"
#include "formats/smi_failures.hpp"
#include "formats/smi_query.hpp"
#include "formats/smi_table.hpp"
#include "formats/smi_text.hpp"
#include "formats/smi_xml.hpp"

namespace gpufacts::smi {
namespace {

struct SmiAnswer {
  Snapshot snapshot;
  /// Its indices are the driver's, and not just the order of its GPUs.
  bool is_numbered = false;
  /// In the paste.
  std::size_t place = 0;
};

SmiAnswer answer_in(const SavedDocument& document, SavedKind kind) {
  switch (kind) {
    case SavedKind::xml: return {snapshot_from_xml(document.text)};
    case SavedKind::smi_table: return {snapshot_from_table(document.text), true};
    case SavedKind::smi_query: return {snapshot_from_query(document), numbers_its_gpus(document)};
    default: return {snapshot_from_text(document.text)};
  }
}

/// Nothing where the two have no identifier in common.
std::optional<bool> are_one_gpu(const Gpu& one, const Gpu& other, bool indices_count) {
  for (const GpuKey key : {GpuKey("pci.bus_id"), GpuKey("uuid")}) {
    if (one[key] && other[key]) return one[key] == other[key];
  }
  return indices_count ? std::optional(one.index() == other.index()) : std::nullopt;
}

void add_gpus_that_went(SmiAnswer& answer, const SmiAnswer& earlier) {
  std::vector<Gpu> gone;
  for (Gpu gpu : earlier.snapshot.gpus) {
    const auto may_be_it = [&](const Gpu& other) { return are_one_gpu(gpu, other, answer.is_numbered) != false; };
    if (std::ranges::any_of(answer.snapshot.gpus, may_be_it)) continue;
    gpu.withdraw_moving_readings({Reason::gpu_lost, "an earlier sample lists it"});
    gone.push_back(std::move(gpu));
  }
  if (answer.snapshot.gpus.size() + gone.size() > earlier.snapshot.gpus.size()) refuse_different_machines();
  add_unlisted_gpus(answer.snapshot, std::move(gone));
}

SmiAnswer last_answer_in(const Sampled& sample, SavedKind kind, std::string_view paste) {
  const SavedDocument& document = sample.document;
  SmiAnswer answer = answer_in(document, kind);
  if (sample.with_more_gpus) add_gpus_that_went(answer, answer_in(sample.with_more_gpus->document, kind));
  add_failures(answer.snapshot, document.before, document.from_here_on);
  // Where its lines had prefixes it is not found, and counts as the last.
  answer.place = paste.find(trim(document.text));
  return answer;
}

bool is_shortened(const Reading<Value>& reading) {
  const std::string* text = reading ? std::get_if<std::string>(&*reading) : nullptr;
  return text != nullptr && contains(*text, "...");
}

void update_record(Record& record, const Record& later) {
  for (const auto& [field, reading] : later.entries()) {
    const Reading<Value>& known = record.get(*field);
    const bool tells_less = !reading || is_shortened(reading);
    if (!tells_less || !record.holds(*field) || known.is(Reason::not_in_file)) record.put(*field, reading);
  }
}

void update_gpu(Gpu& gpu, const Gpu& later, bool takes_its_index) {
  const auto has_its_name = [](const Gpu& one) { return one["name"] && !is_shortened(one["name"]); };
  if (has_its_name(gpu) && has_its_name(later) && gpu["name"] != later["name"]) refuse_different_machines();
  if (const auto fault = later.fault()) return gpu.withdraw_moving_readings(*fault);
  const std::int64_t index = takes_its_index ? later.index() : gpu.index();
  const std::optional<Missing> earlier_fault = gpu.fault();
  update_record(gpu, later);
  gpu.set("index", index);
  // A lost GPU still tells its name, so only a sensor shows that it is back.
  if (earlier_fault && !later["temperature.gpu"]) gpu.set_fault(*earlier_fault);
  if (later.processes || !gpu.processes) std::tie(gpu.processes, gpu.mig) = std::tie(later.processes, later.mig);
}

void add_a_later_answer(SmiAnswer& all, const SmiAnswer& later) {
  std::vector<Gpu>& gpus = all.snapshot.gpus;
  const bool indices_count = (all.is_numbered && later.is_numbered) || gpus.size() == later.snapshot.gpus.size();
  std::vector<Gpu> others;
  std::vector<std::pair<Gpu*, const Gpu*>> pairs;
  for (const Gpu& gpu : later.snapshot.gpus) {
    const auto is_it = [&](const Gpu& known) {
      const std::optional<bool> is_the_same = are_one_gpu(known, gpu, indices_count);
      if (is_the_same) return *is_the_same;
      throw Error(ErrorCode::bad_input,
                  "it has the output of several commands, and one does not say which GPUs it is about. Add index and "
                  "pci.bus_id to the query, or save each in a file of its own");
    };
    if (const auto known = std::ranges::find_if(gpus, is_it); known != gpus.end()) {
      pairs.emplace_back(&*known, &gpu);
    } else {
      others.push_back(gpu);
    }
  }
  if (pairs.empty() && !gpus.empty() && !others.empty() && others.front()["pci.bus_id"]) refuse_different_machines();
  const bool takes_its_indices = later.is_numbered && (!all.is_numbered || !others.empty());
  for (const auto& [known, gpu] : pairs) update_gpu(*known, *gpu, takes_its_indices);
  add_unlisted_gpus(all.snapshot, std::move(others));
  all.is_numbered |= later.is_numbered;
  update_record(all.snapshot.system, later.snapshot.system);
  // An answer shows that the failures before it are over.
  all.snapshot.problems = later.snapshot.problems;
}

std::vector<SmiAnswer> answers_in(const ChosenSample& sample, SavedKind kind, std::string_view paste) {
  std::vector<SmiAnswer> answers;
  for (const Sampled& earlier : sample.of_earlier_commands) answers.push_back(last_answer_in(earlier, kind, paste));
  answers.push_back(last_answer_in(sample, kind, paste));
  return answers;
}

std::vector<SmiAnswer> answers_of_another_kind(SavedKind kind, std::string_view paste) try {
  std::optional<SavedInput> input = SavedInput::of_kind(kind, paste);
  return input ? answers_in(choose_sample(*input, {}), kind, paste) : std::vector<SmiAnswer>();
} catch (const Error&) {
  // Rows that could be GPUs or moments are no reason to refuse the report beside them.
  if (kind != SavedKind::smi_query) throw;
  return {};
}

}  // namespace

Snapshot snapshot_from_answers(const ChosenSample& sample, SavedKind kind, std::string_view paste) {
  std::vector<SmiAnswer> answers = answers_in(sample, kind, paste);
  for (const SavedKind other : {SavedKind::smi_table, SavedKind::smi_query}) {
    if (other == kind) continue;
    for (SmiAnswer& answer : answers_of_another_kind(other, paste)) {
      const auto comes_later = [&](const SmiAnswer& one) { return one.place > answer.place; };
      const auto place = std::ranges::find_if(answers, comes_later);
      answers.insert(place, std::move(answer));
    }
  }
  SmiAnswer all = std::move(answers.front());
  for (std::size_t i = 1; i < answers.size(); ++i) add_a_later_answer(all, answers[i]);
  if (const auto problem = cuda_problem_in(paste.empty() ? sample.document.from_here_on : paste))
    all.snapshot.problems.push_back(*problem);
  return std::move(all.snapshot);
}

}  // namespace gpufacts::smi
