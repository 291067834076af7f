// What held the host up while the GPU idled.
#include "analysis/findings/groups.hpp"
#include "analysis/findings/loader_advice.hpp"
#include "analysis/findings/rules.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts::findings {
namespace {

/// For a cause that a stack or a driver call shows beyond doubt.
constexpr double least_known_idle = 0.05;
// The first compilation is worth a word from this long, and this share of the run.
constexpr double least_first_compilation_seconds = 15;
constexpr double least_first_compilation_share = 0.2;
/// A thread that runs for less of the time is itself waiting.
constexpr double least_cpu_of_a_working_thread = 0.5;
/// Other threads matter if they run Python for this share of the time.
constexpr double least_time_of_other_threads = 0.4;
/// One last batch of another size takes fewer.
constexpr double least_trials = 30;
constexpr double half = 0.5;

bool waits_for_a_thread(const Case& subject, const Waiting& waiting) {
  return waiting.largest != nullptr && waiting.largest->cpu_share.value_or(0) < least_cpu_of_a_working_thread &&
         (waiting.largest->place.inside.starts_with("queue.") ||
          waiting.largest->place.inside.starts_with("threading.") ||
          waiting.passes_through(subject, "concurrent.futures._base.result"));
}

/// The line at which other threads run Python, if they do so for much of the time.
std::optional<Place> place_of_other_threads(const Case& subject) {
  const double seconds = sum_under(subject, "", &StackUse::other_thread_seconds);
  if (seconds < least_time_of_other_threads * subject.phase->span.seconds()) return std::nullopt;
  const Place place = own_line_of(common_place(subject, &StackUse::other_thread_seconds, half));
  return place.file.empty() ? std::nullopt : std::optional(place);
}

std::string data_advice(const Case& subject, const Waiting& waiting) {
  const Workers workers = Workers::of(subject);
  if (waiting.passes_through(subject, "torch.utils.data.dataloader.__iter__")) {
    return "The loader starts its workers again for each epoch. Pass persistent_workers=True to the DataLoader.";
  }
  if (workers.count > 0 || waiting.passes_through(subject, "torch.utils.data.")) return loader_advice(subject, workers);
  return "The thread that feeds the GPU also prepares the data. Do that in other threads or processes, so that it only "
         "takes what is ready.";
}

std::string checkpoint_advice(const Case& subject, const Waiting& waiting) {
  if (waiting.passes_through(subject, "transformers.trainer")) return "Save less often: raise save_steps.";
  if (waiting.passes_through(subject, "lightning.") || waiting.passes_through(subject, "pytorch_lightning.")) {
    return "Save less often (every_n_train_steps), or in the background with AsyncCheckpointIO.";
  }
  return ByFramework{.pytorch = "Save less often, or in the background with torch.distributed.checkpoint.async_save.",
                     .jax = "Save less often, or in the background with Orbax's AsyncCheckpointer.",
                     .otherwise = "Save less often, or copy the state and write it in the background."}
      .of(subject);
}

std::string compile_advice(const Case& subject, const Waiting& waiting) {
  if (waiting.largest != nullptr && waiting.largest->place.inside.starts_with("triton.")) {
    return "Triton compiles for each new tl.constexpr value and autotune key. Pass what changes as an ordinary "
           "argument.";
  }
  return ByFramework{
      .pytorch =
          "torch.compile keeps compiling. TORCH_LOGS=recompiles says why: pad changing sizes to a few, or pass "
          "dynamic=True, and pass changing numbers as tensors.",
      .jax =
          "jit compiles again for each new shape, static argument or function object; JAX_LOG_COMPILES=1 says which. "
          "Pad changing sizes to a few, and call jax.jit once, outside the loop.",
      .cupy = "Make each kernel once, outside the loop, and pass changing numbers as arguments, not in its source.",
      .otherwise = "Keep shapes and constants the same from step to step, so that kernels compile once."}
      .of(subject);
}

std::optional<Finding> first_compilation(const Case& subject, double seconds, const Place& place) {
  if (seconds < std::max(least_first_compilation_seconds, least_first_compilation_share * subject.run.duration))
    return {};
  constexpr ByFramework cache{.pytorch = " Keep TORCHINDUCTOR_CACHE_DIR from one run to the next.",
                              .jax = " Set JAX_COMPILATION_CACHE_DIR to keep the result."};
  return Finding{.id = FindingId::compiling,
                 .kind = Finding::Kind::remark,
                 .evidence = formatted("Compiling took {:.1f} s at the start{}.", seconds,
                                       place.file.empty() ? "" : ", at " + place_text(place)),
                 .advice = "This happens in every run." + cache.of(subject),
                 .place = place,
                 .times = {{0, subject.phase->span.start}}};
}

std::string allocator_advice(const Case& subject, const DriverCallUse& slowest, bool empties_cache) {
  if (empties_cache) return "Remove this call from the loop. It returns memory that the next step must allocate again.";
  if (contains(slowest.function, "Host"))
    return "Pinning memory is slow. Pin a buffer once, and use it again in each step.";
  return ByFramework{.pytorch =
                         "PyTorch's cache of memory is not being reused. Set "
                         "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, and leave its caching on.",
                     .cupy = "Leave CuPy's memory pool on, and do not free its blocks in the loop.",
                     .otherwise = "Allocate once, before the loop, or use cudaMallocAsync, which keeps a pool."}
      .of(subject);
}

struct HostWork {
  /// In the line's source or the name of the function that it calls, joined by bars.
  std::string_view signs;
  std::string_view advice;
};
constexpr auto known_host_work = std::to_array<HostWork>({
    {"gc.collect", "A full garbage collection walks every object. Remove the call, or make it only now and then."},
    {"sleep(", "The program sleeps here. Wait for an event instead, or leave the pause out."},
    {"tokeniz|tokenis",
     "Tokenise ahead of time or in other processes, a batch at a time (encode_batch), and no more of a "
     "text than is used."},
    {"tensorboard|wandb|mlflow|matplotlib|logging.", "Log less often, or from another thread or process."},
    {"scaled_dot_product_attention|torch.nn.modules.conv.",
     "cuDNN makes a plan for each new size of its input. Pad the inputs to a few sizes."},
    {"deepcopy", "Copy into tensors that already exist (load_state_dict or copy_), or less often."},
    {"np.random|numpy.random", "Draw the numbers on the GPU, or ahead of time in another thread or process."},
});

std::string host_advice(const Case& subject, const Waiting& waiting) {
  const std::string text =
      waiting.largest == nullptr ? "" : lower(waiting.largest->place.source + " " + waiting.largest->place.inside);
  for (const HostWork& work : known_host_work) {
    const auto is_there = [&](std::string_view sign) { return contains(text, sign); };
    if (std::ranges::any_of(split(work.signs, '|'), is_there)) return std::string(work.advice);
  }
  if (waits_for_a_thread(subject, waiting)) {
    return "This thread waits for others that prepare its work. Make that work cheaper, or spread it over processes.";
  }
  const HostInterval host = subject.host();
  const bool is_host_idle = subject.run.host.has_cuda_process && host.main_cpu < half * waiting.share * host.seconds();
  const std::optional<double> cpu = waiting.largest != nullptr ? waiting.largest->cpu_share : std::nullopt;
  if (is_host_idle && cpu.value_or(0) < least_cpu_of_a_working_thread) {
    return "The thread used little CPU meanwhile, so it was waiting too, perhaps for a disk, a network or another "
           "process. Let another thread do that waiting.";
  }
  return "The host computes here while the GPU has nothing to do. Do that work on the GPU, ahead of time in another "
         "thread or process, or less often.";
}

}  // namespace

std::optional<Finding> data_loading(const Case& subject) {
  const Waiting waiting(subject, IdleCause::data_loading);
  if (waiting.share < least_known_idle) return {};
  return waiting.finding(subject, FindingId::data_loading, "Waiting for data", "", data_advice(subject, waiting));
}

std::optional<Finding> checkpointing(const Case& subject) {
  const Waiting waiting(subject, IdleCause::checkpointing);
  if (waiting.share < least_known_idle) return {};
  return waiting.finding(subject, FindingId::checkpointing, "Saving checkpoints", "",
                         checkpoint_advice(subject, waiting));
}

std::optional<Finding> compiling(const Case& subject) {
  const Waiting waiting(subject, IdleCause::compiling);
  const IdleUse first = subject.process->first_compilation.value_or(IdleUse());
  if (waiting.share < least_known_idle) return first_compilation(subject, first.seconds, first.place);
  Finding finding = waiting.finding(subject, FindingId::compiling, "Compiling", "", compile_advice(subject, waiting));
  // Stalls that end early on are a part of the start.
  const TimeSpan span = subject.phase->span;
  const bool was_once = !finding.times.empty() && finding.times.back().end < span.start + half * span.seconds();
  return was_once ? first_compilation(subject, first.seconds + waiting.share * span.seconds(), finding.place) : finding;
}

std::optional<Finding> autotuning(const Case& subject) {
  // A convolution waits for the GPU only to time its algorithms.
  const DriverCallUse* commonest = nullptr;
  double seconds = 0;
  double trials = 0;
  bool has_backward_trials = false;
  for (const DriverCallUse& use : subject.phase->driver_calls) {
    const bool is_a_trial = use.kind == CallKind::wait && lower(use.operator_name).starts_with("conv");
    if (!is_a_trial) continue;
    seconds += use.seconds;
    trials += use.count;
    has_backward_trials |= contains(use.operator_name, "Backward");
    if (commonest == nullptr) commonest = &use;
  }
  const double idle = sum_under(subject, "torch.nn.modules.conv.", &StackUse::idle_seconds) +
                      (has_backward_trials ? sum_under(subject, "torch.autograd.", &StackUse::idle_seconds) : 0);
  const double saving = std::min(1.0, (idle + seconds) / subject.phase->span.seconds());
  if (trials < least_trials || saving < least_saving) return {};
  return Finding{.id = FindingId::compiling,
                 .saving = saving,
                 .coverage = subject.phase->coverage,
                 .evidence = "Autotuning: cuDNN tries its algorithms again for each new size of a convolution's input.",
                 .advice = "Set torch.backends.cudnn.benchmark = False, or pad the inputs to a few sizes.",
                 .place = own_line_of(commonest->place)};
}

std::optional<Finding> allocator(const Case& subject) {
  const Waiting waiting(subject, IdleCause::allocating);
  const DriverCallUse* slowest = nullptr;
  const DriverCallUse* emptying = nullptr;
  std::map<std::string, double> counts;
  for (const DriverCallUse& use : subject.phase->driver_calls) {
    if (use.kind != CallKind::allocation) continue;
    counts[use.function] += use.count;
    if (slowest == nullptr) slowest = &use;
    const bool empties = contains(use.place.source, "empty_cache") || contains(use.place.source, "free_all_blocks");
    if (emptying == nullptr && empties) emptying = &use;
  }
  if (waiting.share < least_known_idle || slowest == nullptr) return {};
  const DriverCallUse& blamed = emptying != nullptr ? *emptying : *slowest;
  Finding finding = waiting.finding(
      subject, FindingId::allocator, "Allocating and freeing",
      formatted(" The program calls {} {}.", blamed.function, subject.how_often(counts[blamed.function])),
      allocator_advice(subject, blamed, emptying != nullptr));
  if (!blamed.place.file.empty()) finding.place = blamed.place;
  return finding;
}

std::optional<Finding> host_work(const Case& subject) {
  const Waiting waiting(subject, IdleCause::host_work);
  if (waiting.share < least_saving || stages_copies(subject)) return {};
  if (waiting.largest != nullptr && is_dispatching(subject, *waiting.largest)) return {};
  std::string details;
  if (waiting.largest != nullptr && !waiting.largest->place.inside.empty()) {
    details = formatted(" The host was in {}.", waiting.largest->place.inside);
  }
  if (const auto other = waits_for_a_thread(subject, waiting) ? place_of_other_threads(subject) : std::nullopt) {
    details += formatted(" Meanwhile other threads ran {}.", place_text(*other));
  }
  return waiting.finding(subject, FindingId::idle_gaps, "Waiting for the host", details, host_advice(subject, waiting));
}

std::optional<Finding> gpus_in_turn(const Case& subject) {
  const Waiting waiting(subject, IdleCause::other_gpu);
  const auto gpus = std::ranges::count(subject.run.profile->processes, subject.process->pid, &TracedProcess::pid);
  if (waiting.share < least_saving || gpus < 2) return {};
  return waiting.finding(subject, FindingId::idle_gaps, "Waiting for another GPU", " The process's GPUs take turns.",
                         "Queue work on all of them before waiting for any. If one needs another's result, pass "
                         "smaller batches down the chain.");
}

std::optional<Finding> gil_contention(const Case& subject) {
  const std::optional<Place> other = place_of_other_threads(subject);
  const Waiting host(subject, IdleCause::host_work);
  if (!other || waits_for_a_thread(subject, host)) return {};
  // Where the feeding thread should be running and is not, it waits for the GIL.
  double lost = 0;
  for (const IdleUse& use : subject.phase->idle) {
    const bool should_run =
        use.cause == IdleCause::launching || use.cause == IdleCause::host_work || use.cause == IdleCause::synchronizing;
    if (should_run && !contains(use.place.source, "sleep(")) lost += use.share * (1 - use.cpu_share.value_or(1));
  }
  if (lost < std::max(least_saving, half * subject.phase->idle_share())) return {};
  return Finding{.id = FindingId::gil_bound,
                 .saving = lost,
                 .coverage = subject.phase->coverage,
                 .evidence = formatted("Waiting for the GIL: another thread runs Python here, while the one that feeds "
                                       "the GPU stands still. The GPU was idle for {} of the time.",
                                       percent_text(subject.phase->idle_share())),
                 .advice = std::string(advice_for_the_gil),
                 .place = *other};
}

}  // namespace gpufacts::findings
