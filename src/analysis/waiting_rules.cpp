#include "analysis/waiting_rules.hpp"

#include "analysis/loader_advice.hpp"
#include "base/format.hpp"

namespace gpufacts {
namespace {

/// For a cause that a stack shows beyond doubt.
constexpr double least_known_idle = 0.05;
/// For the rest, of which every program has a little.
constexpr double least_other_idle = 0.12;
/// A line with this much of a cause's time is the place of it; one with at least the second share is still named.
constexpr double whole_place_share = 0.75;
constexpr double least_place_share = 0.2;
// The first compilation is worth a word from this long, and this share of the run.
constexpr double least_first_compilation_seconds = 3;
constexpr double least_first_compilation_share = 0.2;

/// All the idle time of one cause.
struct Waiting {
  double share = 0;
  /// The largest part that has a line.
  const IdleUse* largest = nullptr;

  Waiting(const GpuProfile& profile, IdleCause cause) {
    for (const IdleUse& use : profile.idle) {
      if (use.cause != cause) continue;
      share += use.share;
      if (largest == nullptr && !use.place.file.empty()) largest = &use;
    }
    if (largest != nullptr && largest->share < least_place_share * share) largest = nullptr;
  }

  [[nodiscard]] bool is_inside(std::string_view module) const {
    return largest != nullptr && largest->place.inside.starts_with(module);
  }

  [[nodiscard]] std::string where() const {
    if (largest == nullptr) return "";
    return formatted(", {}at {}", largest->share < whole_place_share * share ? "most often " : "",
                     place_text(largest->place));
  }
};

std::string data_advice(const Case& subject, const Waiting& waiting) {
  const Workers workers = Workers::of(subject);
  if (workers.count > 0 || waiting.is_inside("torch.utils.data.")) return loader_advice(subject, workers);
  return "The process that drives the GPU also reads the data. Read ahead in other processes, as a DataLoader with "
         "num_workers does.";
}

std::string checkpoint_advice(const Case& subject, const Waiting& waiting) {
  if (waiting.is_inside("transformers.trainer")) return "Save less often: raise save_steps.";
  if (waiting.is_inside("lightning.") || waiting.is_inside("pytorch_lightning.")) {
    return "Save less often (every_n_train_steps), or in the background with AsyncCheckpointIO.";
  }
  return ByFramework{.pytorch = "Save less often, or in the background with torch.distributed.checkpoint.async_save.",
                     .jax = "Save less often, or in the background with Orbax's AsyncCheckpointer.",
                     .otherwise = "Save less often, or copy the state and write it in the background."}
      .of(subject);
}

std::string compile_advice(const Case& subject, const Waiting& waiting) {
  if (waiting.is_inside("triton.")) {
    return "Triton compiles for each new tl.constexpr value and autotune key. Pass what changes as an ordinary "
           "argument.";
  }
  return ByFramework{.pytorch =
                         "torch.compile keeps compiling. TORCH_LOGS=recompiles says why; pad to a few sizes, or "
                         "pass dynamic=True.",
                     .jax =
                         "jit compiles for each new shape and static argument. Pad to a few sizes; "
                         "JAX_LOG_COMPILES=1 lists them.",
                     .otherwise = "Keep shapes and constants the same from step to step, so that kernels compile once."}
      .of(subject);
}

std::string sync_advice(const Case& subject, const Waiting&) {
  return ByFramework{.pytorch =
                         "Each .item(), .cpu() or `if tensor` empties the GPU's queue. Keep such values on the "
                         "GPU, and fetch them together every few steps.",
                     .jax =
                         "Each float(), print or block_until_ready empties the GPU's queue. Keep such values on the "
                         "GPU, and fetch them together every few steps.",
                     .otherwise =
                         "Each wait empties the GPU's queue. Queue several steps before waiting, or replay "
                         "them as a CUDA graph."}
      .of(subject);
}

std::string launch_advice(const Case& subject, const Waiting&) {
  const std::string fewer = ByFramework{.pytorch = "torch.compile(mode=\"reduce-overhead\") or CUDA graphs",
                                        .jax = "jax.jit around the whole step",
                                        .cupy = "cupy.fuse or a CUDA graph",
                                        .otherwise = "a CUDA graph or fused kernels"}
                                .of(subject);
  return formatted("The host cannot launch kernels fast enough. Launch fewer with {}{}.", fewer,
                   subject.has_spare_memory() ? ", or give each more work with larger batches" : "");
}

std::string host_advice(const Case& subject, const Waiting& waiting) {
  const HostStretch host = subject.host();
  if (subject.run.host.has_cuda_process && host.seconds() > 0 && host.main_cpu < waiting.share * host.seconds() / 2) {
    return "The command used little CPU meanwhile, so it was waiting too, perhaps for a disk, a network, a timer or "
           "another process.";
  }
  return "The GPU waits while the host works. Do that work on the GPU, in another thread or process, or less "
         "often.";
}

struct Rule {
  IdleCause cause;
  std::string_view id;
  std::string_view title;
  double least_share;
  std::string (*advice)(const Case&, const Waiting&);
};

constexpr auto waiting_rules = std::to_array<Rule>({
    {IdleCause::data_loading, "data_loading", "Waiting for data", least_known_idle, data_advice},
    {IdleCause::checkpointing, "checkpointing", "Saving checkpoints", least_known_idle, checkpoint_advice},
    {IdleCause::compiling, "compiling", "Compiling", least_known_idle, compile_advice},
    {IdleCause::synchronizing, "sync_bound", "Synchronising", least_other_idle, sync_advice},
    {IdleCause::launching, "launch_bound", "Launch-bound", least_other_idle, launch_advice},
    {IdleCause::host_work, "idle_gaps", "Waiting for the host", least_other_idle, host_advice},
});

std::string details_of(const Rule& rule, const Case& subject) {
  if (rule.cause != IdleCause::launching) return "";
  const GpuProfile& profile = *subject.traced;
  const double mean_seconds = (1 - profile.idle_share()) / profile.launches_per_second;
  const std::string caveat =
      subject.run.profile->is_full
          ? " Idle time that tracing may have caused is left out. Run without --full to measure it untraced."
          : "";
  return formatted(" Its kernels take {} on average.{}", display(mean_seconds, Unit::seconds), caveat);
}

std::optional<Finding> first_compilation(const Case& subject) {
  const std::optional<IdleUse>& first = subject.traced->first_compilation;
  const double least = std::max(least_first_compilation_seconds, least_first_compilation_share * subject.run.duration);
  if (!first || first->seconds < least) return {};
  return Finding{
      .id = "compiling",
      .rank = Finding::Rank::remark,
      .evidence = formatted("Compiling took {:.1f} s before the steps began{}.", first->seconds,
                            first->place.file.empty() ? "" : ", at " + place_text(first->place)),
      .advice =
          ByFramework{
              .pytorch =
                  "This happens at the start of every run. Keep TORCHINDUCTOR_CACHE_DIR from one run to the next.",
              .jax = "This happens at the start of every run. Set JAX_COMPILATION_CACHE_DIR to keep the result.",
              .otherwise = "This happens at the start of every run."}
              .of(subject),
      .place = first->place,
      .times = {{0, subject.work.span().start}}};
}

}  // namespace

std::vector<Finding> findings_of_waiting(const Case& subject) {
  const GpuProfile& profile = *subject.traced;
  std::vector<Finding> findings;
  for (const Rule& rule : waiting_rules) {
    const Waiting waiting(profile, rule.cause);
    if (waiting.share < rule.least_share) continue;
    const auto stalls = profile.stalls.find(rule.cause);
    findings.push_back({.id = rule.id,
                        .weight = waiting.share,
                        .coverage = profile.coverage,
                        .evidence = formatted("{}: the GPU was idle for {} of the time{}.{}", rule.title,
                                              percent_text(waiting.share), waiting.where(), details_of(rule, subject)),
                        .advice = rule.advice(subject, waiting),
                        .place = waiting.largest != nullptr ? waiting.largest->place : Place(),
                        .times = stalls != profile.stalls.end() ? stalls->second : std::vector<TimeSpan>()});
  }
  // Neither a graph nor a compiler can reach across a wait, so that is the one to remove first.
  const auto waits = std::ranges::find(findings, "sync_bound", &Finding::id);
  const auto launches = std::ranges::find(findings, "launch_bound", &Finding::id);
  if (waits != findings.end() && launches != findings.end()) waits->weight = std::max(waits->weight, launches->weight);
  const bool keeps_compiling = std::ranges::count(findings, "compiling", &Finding::id) > 0;
  if (auto first = keeps_compiling ? std::nullopt : first_compilation(subject)) findings.push_back(std::move(*first));
  return findings;
}

}  // namespace gpufacts
