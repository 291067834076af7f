#include "analysis/findings.hpp"

#include "analysis/findings/rules.hpp"
#include "analysis/job_findings.hpp"
#include "base/format.hpp"

namespace gpufacts {
namespace {

constexpr double least_saving_beside_no_verdict = 0.2;
/// A cause with more than this times another's saving is no consequence of that one.
constexpr double largest_superseded_saving = 1.5;
/// Of processes that use a GPU one after another, each with this share of the time is judged.
constexpr double least_share_of_a_process = 0.1;
/// One with less of the time than this cannot speak for the GPU.
constexpr double least_share_for_a_verdict = 0.5;
/// Starting CUDA alone keeps a GPU less busy than this.
constexpr double least_trace_of_work = 0.002;

/// What a rule draws on.
enum class Basis : std::uint8_t {
  anything,
  readings,       ///< They must show work.
  only_readings,  ///< A trace tells the same more exactly.
  trace,
};

struct FindingRule {
  /// A rule that tells several causes apart has a row for each.
  FindingId id;
  std::optional<Finding> (*rule)(const Case&);
  Basis basis;
  /// They say the same less exactly, or are its consequences.
  std::vector<FindingId> supersedes{};
};

const std::vector<FindingRule>& finding_rules() {
  using enum Basis;
  using Id = FindingId;
  using namespace findings;
  static const auto& rules = *new std::vector<FindingRule>{
      {Id::memory_full, memory, anything},
      {Id::memory_growth, memory, anything},
      {Id::hung, spinning, readings},
      {Id::other_process, other_processes, readings},
      {Id::straggler, straggler, readings},
      {Id::throttled, throttling, readings},

      {Id::data_loading, data_loading, trace},
      {Id::checkpointing, checkpointing, trace},
      {Id::compiling, compiling, trace},
      {Id::compiling, autotuning, trace, {Id::allocator, Id::launch_bound, Id::sync_bound, Id::idle_gaps, Id::layout}},
      {Id::allocator, allocator, trace},
      {Id::gil_bound, gil_contention, trace, {Id::launch_bound, Id::sync_bound, Id::idle_gaps, Id::few_sms}},
      {Id::debug_mode, debug_mode, trace, {Id::launch_bound, Id::sync_bound, Id::idle_gaps, Id::few_sms}},
      {Id::sync_bound, waits, trace, {Id::launch_bound}},
      {Id::launch_bound, launches, trace},
      {Id::idle_gaps, host_work, trace},
      {Id::idle_gaps, gpus_in_turn, trace},
      {Id::pcie_bound, copies, trace},
      {Id::recomputation, uncached_decoding, trace, {Id::unfused}},
      {Id::slow_operator, dense_embeddings, trace, {Id::unfused}},
      {Id::tensor_unused, fp32_products, trace},
      {Id::slow_matmul, double_precision, trace},
      {Id::slow_matmul, misaligned_products, trace},
      {Id::slow_matmul, tf32_products, trace},
      {Id::unfused, unfused_attention, trace},
      {Id::unfused, unfused_optimizer, trace},
      {Id::unfused, unfused_operations, trace},
      {Id::layout, layout, trace},
      {Id::recomputation, recomputation, trace},
      {Id::slow_operator, gathered_sums, trace},
      {Id::slow_operator, unread_logits, trace},
      {Id::slow_operator, slow_operator, trace},
      {Id::slow_operator, copies_within_the_gpu, trace},
      {Id::few_sms, users_kernel, trace},
      {Id::slow_kernel, users_kernel, trace},
      {Id::memory_bound, users_kernel, trace},
      {Id::few_sms, small_grids, trace},
      {Id::few_sms, short_kernels, trace},
      {Id::tensor_bound, verdict_of_kernels, trace},
      {Id::memory_bound, verdict_of_kernels, trace},
      {Id::low_tensor_use, verdict_of_kernels, trace},

      {Id::data_loading, gaps_with_lines, only_readings},
      {Id::checkpointing, gaps_with_lines, only_readings},
      {Id::compiling, gaps_with_lines, only_readings},
      {Id::launch_bound, gaps_with_lines, only_readings},
      {Id::idle_gaps, gaps_with_lines, only_readings},
      {Id::gil_bound, gaps_with_lines, only_readings},
      {Id::pcie_bound, gaps_with_lines, only_readings},
      {Id::pcie_bound, full_link, only_readings, {Id::tensor_bound, Id::low_tensor_use}},
      {Id::few_sms, few_sms, only_readings, {Id::tensor_bound, Id::low_tensor_use}},
      {Id::tensor_unused, idle_tensor_cores, only_readings, {Id::tensor_bound, Id::low_tensor_use}},
      {Id::memory_bound, memory_bound, only_readings},
      {Id::tensor_bound, verdict_of_readings, only_readings},
      {Id::low_tensor_use, verdict_of_readings, only_readings},

      {Id::padding, padding, trace},
      {Id::slow_start, slow_start, readings},
      {Id::cannot_tell, what_cannot_be_told, anything},
  };
  return rules;
}

bool applies(Basis basis, const Case& subject) {
  if (basis == Basis::trace) return subject.phase != nullptr;
  return basis == Basis::anything ||
         (subject.work.has_work() && (basis == Basis::readings || subject.phase == nullptr));
}

bool is_of_the_machine(FindingId id) {
  return id == FindingId::throttled || id == FindingId::straggler || id == FindingId::other_process;
}

bool is_a_cause_in_the_program(const Finding& finding) {
  return finding.kind == Finding::Kind::cause && !is_of_the_machine(finding.id);
}

/// The program's speed is then beside the point.
bool has_come_to_a_halt(const std::vector<Finding>& all) {
  return std::ranges::any_of(all, [](const Finding& finding) {
    return finding.id == FindingId::memory_full || finding.id == FindingId::hung;
  });
}

/// There is one verdict. With a trace it shows the largest cost, so it is given unless the causes explain much.
bool wants_a_verdict(const std::vector<Finding>& all, const Case& subject) {
  double explained = 0;
  for (const Finding& finding : all) {
    if (finding.kind == Finding::Kind::verdict) return false;
    if (!is_of_the_machine(finding.id)) explained += finding.saving.value_or(0);
  }
  return subject.phase == nullptr || explained < least_saving_beside_no_verdict;
}

/// Two fixes for the same kernels at one line cannot both save their time, so the larger stays.
void drop_overlaps(std::vector<Finding>& sorted) {
  for (auto larger = sorted.begin(); larger != sorted.end(); ++larger) {
    const auto overlaps = [&](const Finding& finding) {
      return !finding.kernels.empty() && finding.place == larger->place &&
             std::ranges::count(larger->kernels, finding.kernels.front()) > 0;
    };
    sorted.erase(std::remove_if(larger + 1, sorted.end(), overlaps), sorted.end());
  }
}

std::vector<Finding> apply_rules(const Case& subject) {
  std::vector<Finding> all;
  std::map<decltype(FindingRule::rule), std::optional<Finding>> results;
  std::map<FindingId, double> superseded;  // up to which saving
  for (const FindingRule& row : finding_rules()) {
    if (!applies(row.basis, subject) ||
        (has_come_to_a_halt(all) && row.basis != Basis::anything && !is_of_the_machine(row.id)))
      continue;
    // A rule that tells several causes apart runs once for all its rows.
    const auto [result, is_new] = results.try_emplace(row.rule);
    if (is_new) result->second = row.rule(subject);
    std::optional<Finding> finding = result->second;
    if (!finding || finding->id != row.id) continue;
    if (superseded.contains(row.id) && finding->saving.value_or(0) <= superseded[row.id]) continue;
    if (finding->kind == Finding::Kind::verdict && !wants_a_verdict(all, subject)) continue;
    if (finding->kind != Finding::Kind::cause) finding->saving.reset();
    for (const FindingId id : row.supersedes) superseded[id] = largest_superseded_saving * finding->saving.value_or(0);
    const bool follows_a_cause = std::ranges::any_of(all, is_a_cause_in_the_program);
    if (finding->kind == Finding::Kind::verdict && subject.phase != nullptr && follows_a_cause &&
        finding->command.empty()) {
      finding->advice = "The trace shows no fix for this part.";
    }
    all.push_back(std::move(*finding));
  }
  sort_findings(all);
  drop_overlaps(all);
  return all;
}

void add_slowdown(std::vector<Finding>& all, const Case& subject) {
  if (subject.phase == nullptr || has_come_to_a_halt(all)) return;
  std::optional<Finding> slowdown = findings::slowdown(subject, apply_rules);
  if (!slowdown) return;
  std::erase_if(all, [&](const Finding& finding) {
    return finding.kind == Finding::Kind::verdict ||
           (finding.kind == Finding::Kind::cause && finding.advice == slowdown->advice);
  });
  all.push_back(std::move(*slowdown));
}

std::vector<Finding> findings_of_case(const Case& subject) {
  std::vector<Finding> all = apply_rules(subject);
  add_slowdown(all, subject);
  for (Finding& finding : all) {
    if (finding.coverage < whole_coverage && finding.id != FindingId::cannot_tell) {
      finding.evidence += formatted(" Only {} of the time was measured.", percent_text(finding.coverage));
    }
    if (finding.saving && finding.headline.empty()) {
      finding.headline =
          headline_of(*finding.saving, subject.phase != nullptr ? subject.phase->step : Reading<Step>(), finding.place);
    }
    finding.gpu = subject.gpu().index();
    if (subject.process == nullptr || is_of_the_machine(finding.id)) continue;
    finding.host = subject.process->host;
    finding.pid = subject.process->pid;
    finding.rank = subject.process->rank;
  }
  return all;
}

/// The traced ones that used the GPU in turn, the largest first. Of those that ran at once, the largest stands for all.
std::vector<const TracedProcess*> processes_in_turn(const Case& subject) {
  std::vector<const TracedProcess*> chosen;
  if (!subject.run.profile) return chosen;
  for (const TracedProcess& process : subject.run.profile->processes) {
    const Phase& whole = process.whole;
    const auto overlaps = [&](const TracedProcess* other) {
      const TimeSpan& span = other->whole.span;
      return whole.span.overlap_with(span.start, span.end) > std::min(whole.span.seconds(), span.seconds()) / 2;
    };
    const bool can_be_judged =
        process.gpu == subject.gpu().index() && whole.coverage >= least_coverage && !whole.operators.empty();
    if (can_be_judged && std::ranges::none_of(chosen, overlaps)) chosen.push_back(&process);
  }
  return chosen;
}

std::vector<Finding> findings_of_gpu(Case subject) {
  const std::vector<const TracedProcess*> processes = processes_in_turn(subject);
  if (processes.empty()) return findings_of_case(subject);
  // One that only checks that CUDA works, long before, is no part of the work.
  const double longest =
      std::ranges::max(processes, {}, [](const auto* one) { return one->whole.span.seconds(); })->whole.span.seconds();
  TimeSpan span = processes.front()->whole.span;
  for (const TracedProcess* process : processes) {
    if (process->whole.span.seconds() < least_share_of_a_process * longest) continue;
    span = {std::min(span.start, process->whole.span.start), std::max(span.end, process->whole.span.end)};
  }
  std::vector<Finding> all;
  for (const TracedProcess* process : processes) {
    const double share = process->whole.span.seconds() / span.seconds();
    const bool leads = process == processes.front();
    if (!leads && share < least_share_of_a_process) continue;
    subject.process = process;
    subject.phase = &process->whole;
    for (Finding& finding : findings_of_case(subject)) {
      const bool is_its_cause = is_a_cause_in_the_program(finding);
      if (is_its_cause && finding.saving) *finding.saving *= share;
      const bool speaks_for_the_gpu =
          finding.kind == Finding::Kind::verdict ? share >= least_share_for_a_verdict : leads;
      if (is_its_cause || speaks_for_the_gpu) all.push_back(std::move(finding));
    }
  }
  return all;
}

/// For a run in which no GPU has a working span.
std::optional<Finding> unused(const Run& run, const std::vector<WorkingSpan>& spans) {
  const bool has_kernels = run.profile && !run.profile->processes.empty();
  if (run.gpus.empty() || has_kernels || !std::ranges::all_of(spans, &WorkingSpan::was_idle)) return {};
  for (const RunGpu& gpu : run.gpus) {
    // Kernels too brief to make a working span still show that the program has found its GPU.
    const double busy = gpu.recording.whole().mean("activity.graphics").value_or(0) / 100;
    const bool is_ours =
        std::ranges::count(gpu.recording.processes.value_or({}), SeenProcess::Owner::us, &SeenProcess::owner) > 0;
    if (gpu.left_out || !is_ours || busy < least_trace_of_work) continue;
    return Finding{
        .id = FindingId::idle_gaps,
        .saving = 1 - busy,
        .headline = headline_of(1 - busy, {}, {}),
        .evidence = formatted("Idle gaps: the command's kernels ran for only {} of the time.", percent_text(busy)),
        .advice = "The GPU is waiting for the host. `gpufacts profile` names the line.",
        .gpu = gpu.recording.gpu.index()};
  }
  Finding finding{.id = FindingId::unused};
  if (spans.size() == run.gpus.size()) {
    finding.evidence = "No GPU did any significant work.";
    finding.advice = "If you expected GPU work, check that the program finds CUDA.";
  } else if (run.command.empty()) {
    finding.evidence = "The job used no GPU during the watch.";
    finding.advice = "If you expected it to, check the PID, or watch for longer with --for.";
  } else {
    finding.evidence = "The command used no GPU.";
    finding.advice =
        "If you expected it to, check that it finds CUDA. To measure a server that it talks to, use "
        "`gpufacts run --for SECONDS`.";
  }
  return finding;
}

}  // namespace

void judge_ranks_again(Run& run) { judge_ranks(run, run.findings); }

std::vector<Finding> findings_in(const Run& run) {
  std::vector<WorkingSpan> spans;
  for (const RunGpu& gpu : run.gpus) {
    if (!gpu.left_out) spans.emplace_back(gpu.recording, gpu.end_of_warm_up);
  }
  std::vector<Finding> all;
  for (const WorkingSpan& work : spans) {
    std::ranges::move(findings_of_gpu({.run = run, .work = work, .all_work = spans}), std::back_inserter(all));
  }
  std::optional<Finding> of_the_run = findings::crash(run);
  if (!of_the_run) of_the_run = unused(run, spans);
  if (of_the_run) all.push_back(std::move(*of_the_run));
  judge_ranks(run, all);
  return all;
}

}  // namespace gpufacts
