// Why the host did not keep ahead of the GPU.
#include "analysis/findings/groups.hpp"
#include "analysis/findings/rules.hpp"
#include "analysis/places.hpp"
#include "base/format.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"

namespace gpufacts::findings {
namespace {

/// Every program has some short gaps.
constexpr double least_launch_idle = 0.12;
/// A part of the program with this share of the launches is the one to fix.
constexpr double most_launches = 0.5;
constexpr double nearly_all = 0.9;
constexpr double least_launches_of_a_place = 0.35;
/// The backward pass of a recurrent cell launches three times as much as these.
constexpr double least_launches_of_cells = 0.12;
/// A line whose rarest kernel runs this often in a step is in a loop, beyond the layers of any model.
constexpr double least_turns_of_a_loop = 16;
/// The same where no step is known.
constexpr double least_turns_a_second = 1000;
constexpr double largest_spread_of_turns = 1.3;
/// Where less is launched backwards, the passes are not what takes the time.
constexpr double least_launches_of_backward = 0.25;
/// With more passes than this in a step, they are no micro-batches.
constexpr double most_micro_batches = 256;
constexpr double longest_small_kernel_seconds = 20e-6;
/// Fewer launches than this set no pace.
constexpr double least_launches = 50;
/// More waits in a step than this lie inside it, where no graph can have them.
constexpr double most_waits_around_a_step = 1.5;
/// Most of a callback's cost lies outside its Python.
constexpr double least_idle_in_callbacks = 0.01;
constexpr std::string_view jax_callback = "jax._src.callback.";

struct Waits {
  double count = 0;
  /// Where most of them are, among those under one of the user's lines, or else among all.
  const DriverCallUse* commonest = nullptr;

  Waits(const Case& subject, const SourceLine* own_line) {
    for (const DriverCallUse& use : subject.phase->driver_calls) {
      const Place own = own_line_of(use.place);
      const bool is_there = own_line == nullptr || (own.file == own_line->file && own.line == own_line->line);
      if (use.kind != CallKind::wait || !is_there) continue;
      count += use.count;
      if (commonest == nullptr || use.count > commonest->count) commonest = &use;
    }
  }
};

bool uploads_at(const Case& subject, const Place& place) {
  return std::ranges::any_of(subject.phase->driver_calls, [&](const DriverCallUse& use) {
    return use.function.starts_with("cuMemcpyHtoD") && use.place == place;
  });
}

std::string wait_advice(const Case& subject, const DriverCallUse* wait) {
  if (subject.framework() == Framework::jax) {
    return "Each int(), float(), print or `if` on an array waits for the GPU. Fetch a whole array once, with "
           "np.asarray or jax.device_get, and logged values only every few steps.";
  }
  if (subject.framework() == Framework::unknown) {
    return "Each wait empties the GPU's queue. Queue more work before waiting: keep results on the GPU, and fetch or "
           "check them only every few steps.";
  }
  const std::string_view name = wait != nullptr ? std::string_view(wait->operator_name) : "";
  if (wait != nullptr && contains(wait->place.source, "synchronize"))
    return "Remove this wait, or wait only every few steps.";
  if (is_among(name,
               "nonzero index index_put_ masked_select where unique _unique2 unique_dim repeat_interleave bincount")) {
    return "The result's size depends on the data, so the host must wait for it. Keep the size fixed, with "
           "torch.where(mask, a, b) or a product with the mask.";
  }
  if (wait != nullptr && uploads_at(subject, wait->place)) {
    return "A copy from ordinary memory waits for the GPU's queue. Make the tensor once or on the GPU, or pin it and "
           "pass non_blocking=True.";
  }
  return ByFramework{.pytorch =
                         "Each .item(), .cpu() or `if tensor` waits for the GPU. Keep such values on the GPU, and "
                         "fetch many of them together.",
                     .otherwise =
                         "Each float(), .get() or `if array` waits for the GPU. Keep such values on the GPU, and "
                         "fetch them only every few steps."}
      .of(subject);
}

/// How often the rarest of these operators runs in a step.
double turns_in_a_step(const Case& subject, const Operators& group) {
  std::map<std::pair<Place, std::string>, double> counts;
  for (const OperatorUse* use : group.all()) counts[{use->place, use->name}] += use->count;
  std::vector<double> turns;
  for (const auto& [key, count] : counts) turns.push_back(subject.in_a_step(count).value_or(0));
  std::erase_if(turns, [](double one) { return std::round(one) < 1; });
  if (turns.empty()) return 0;
  // A few calls may lack their label, so those near the rarest have a say.
  const double least = std::ranges::min(turns);
  std::erase_if(turns, [&](double one) { return one > largest_spread_of_turns * least; });
  return std::round(*median(turns));
}

/// cupy.fuse takes no FFT, product or sort.
std::string_view cupy_fusion(const Case& subject) {
  const Operators elementwise(
      subject, [](const OperatorUse& use) { return kernel_of(use).kernel_class == KernelClass::elementwise; });
  return elementwise.sum(&OperatorUse::count) >= most_launches * sum_under(subject, "", &StackUse::launches)
             ? "Fuse the operations with cupy.fuse."
             : "Give each call more data.";
}

std::string fewer_launches(const Case& subject) {
  const Waits all(subject, nullptr);
  const bool has_costly_waits = Waiting(subject, IdleCause::synchronizing).share >= least_launch_idle;
  if (all.count > 0 &&
      (has_costly_waits || subject.in_a_step(all.count).value_or(all.count) > most_waits_around_a_step)) {
    const std::string where =
        all.commonest->place.file.empty() ? "" : ", most often at " + all.commonest->place.short_name();
    return formatted("{} A CUDA graph would need the waits removed first: the host waits {}{}.",
                     ByFramework{.pytorch = "Fuse the operations with torch.compile.",
                                 .cupy = cupy_fusion(subject),
                                 .otherwise = "Fuse the kernels."}
                         .of(subject),
                     subject.how_often(all.count), where);
  }
  const std::string for_cupy = formatted("{} Or capture the step as a CUDA graph.", cupy_fusion(subject));
  return ByFramework{
      .pytorch = "Replay the step as a CUDA graph, with torch.compile(mode=\"reduce-overhead\") or torch.cuda.graph.",
      .cupy = for_cupy,
      .otherwise = "Fuse the kernels, or capture the launches between two waits as a CUDA graph."}
      .of(subject);
}

std::string jax_launch_advice(const Case& subject, const Place& place, double launches) {
  const Operators here(subject, [&](const OperatorUse& use) { return use.place == place; });
  const bool is_eager =
      contains(place.source, "jnp.") || sum_under(subject, "jax._src.numpy.", &StackUse::launches) > 0;
  if (is_eager || here.share() < nearly_all * subject.share_of(subject.phase->kernel_seconds())) {
    return "Put jax.jit around the whole step, with jax.vmap or jax.lax.scan in place of Python's loops.";
  }
  if (subject.in_a_step(launches).value_or(0) < least_launches) {
    return "Each call of this compiled function does little. Do many steps in one call, with jax.lax.scan, or give "
           "each "
           "more work.";
  }
  return "This compiled function launches small kernels one by one, as each turn of lax.map, scan or fori_loop does. "
         "Use jax.vmap where the turns are independent, lax.associative_scan for a linear recurrence, and otherwise "
         "pass unroll.";
}

std::string launch_advice(const Case& subject, const Place& place) {
  const double all = sum_under(subject, "", &StackUse::launches);
  const double in_optimizer = sum_in_optimizer(subject, &StackUse::launches);
  if (subject.framework() == Framework::jax) return jax_launch_advice(subject, place, all);
  if (in_optimizer >= most_launches * all)
    return "The optimiser updates one parameter at a time. Pass foreach=True to it.";
  if (sum_under(subject, "transformers.generation.", &StackUse::launches) >= most_launches * all) {
    return "Generate for more prompts at once, which takes hardly longer. For one prompt, pass "
           "cache_implementation=\"static\", which compiles the decoding.";
  }
  const Operators cells(subject, [](const OperatorUse& use) { return is_among(use.outer_name, "lstm_cell gru_cell"); });
  if (cells.sum(&OperatorUse::count) >= least_launches_of_cells * all) {
    return "A recurrent cell runs once for each position. Where its inputs are known beforehand, pass the whole "
           "sequence to nn.LSTM or nn.GRU. Otherwise: " +
           fewer_launches(subject);
  }
  const Operators backward(subject, &OperatorUse::is_backward);
  const double passes = turns_in_a_step(subject, backward);
  const bool is_mostly_passes = backward.sum(&OperatorUse::count) >= least_launches_of_backward * all;
  const bool accumulates = passes > 1 && passes <= most_micro_batches && in_optimizer > 0;
  if (accumulates && is_mostly_passes && subject.has_spare_memory()) {
    return formatted(
        "Each step has {:.0f} small forward and backward passes, and memory is free. Make the micro-batch "
        "up to {:.0f} times as large, and accumulate that much less.",
        passes, passes);
  }
  const Operators here(subject, [&](const OperatorUse& use) { return use.place == place && !use.is_backward; });
  if (const double turns = turns_in_a_step(subject, here); turns >= least_turns_of_a_loop && !place.called_from) {
    return formatted(
        "This line runs about {:.0f} times a step. If the turns are independent, do them all in one "
        "batched operation{}. {}",
        turns, subject.framework() == Framework::pytorch ? ", or for a list of tensors with torch._foreach_*" : "",
        fewer_launches(subject));
  }
  const bool is_in_a_fast_loop = !subject.phase->step && !here.empty() && !place.called_from &&
                                 here.largest().count >= least_turns_a_second * subject.phase->span.seconds();
  if (is_in_a_fast_loop) {
    return "A loop runs this line for each item. If its turns are independent, do them all in one batched operation." +
           (subject.framework() == Framework::pytorch ? " Otherwise: " + fewer_launches(subject) : "");
  }
  const OperatorUse& largest = subject.phase->operators.front();
  const bool has_only_small_kernels = largest.seconds < longest_small_kernel_seconds * largest.count;
  return fewer_launches(subject) +
         (subject.framework() == Framework::pytorch && has_only_small_kernels && subject.has_spare_memory()
              ? " Larger batches would also take hardly longer."
              : "");
}

}  // namespace

std::optional<Finding> debug_mode(const Case& subject) {
  const double idle = Waiting(subject, IdleCause::launching).share + Waiting(subject, IdleCause::synchronizing).share;
  if (idle < least_saving) return {};
  Finding finding{.id = FindingId::debug_mode, .saving = idle, .coverage = subject.phase->coverage};
  if (subject.process->blocks_on_launches) {
    finding.evidence =
        formatted("Each launch waits for its kernel, so the GPU was idle for {} of the time.", percent_text(idle));
    finding.advice = "Unset CUDA_LAUNCH_BLOCKING, which is only for debugging.";
    return finding;
  }
  // Anomaly detection keeps each operator's traceback, and looks for NaN in each gradient.
  const double in_tracebacks = sum_under(subject, "torch.fx.traceback.format_stack", &StackUse::idle_seconds) +
                               sum_under(subject, "traceback.format_stack", &StackUse::idle_seconds);
  const Operators checks(subject, [](const OperatorUse& use) { return use.is_backward && use.name == "any"; });
  if (in_tracebacks == 0 || checks.empty()) return {};
  finding.evidence = formatted(
      "Anomaly detection saves a traceback for each operator and waits for a check of each "
      "gradient, so the GPU was idle for {} of the time.",
      percent_text(idle));
  finding.advice = "Remove torch.autograd.set_detect_anomaly(True) or detect_anomaly, which is only for debugging.";
  // No line of the model is to blame, so it is the one that runs the backward pass.
  const auto backward = std::ranges::find_if(subject.phase->idle, [&](const IdleUse& use) {
    return passes_through(subject.process->stacks, use.stack, "torch.autograd.");
  });
  if (backward != subject.phase->idle.end()) finding.place = {static_cast<const SourceLine&>(backward->place)};
  return finding;
}

std::optional<Finding> waits(const Case& subject) {
  const Waiting waiting(subject, IdleCause::synchronizing);
  if (waiting.share < least_launch_idle) return {};
  const Waits here(subject, waiting.largest != nullptr ? &waiting.largest->place : nullptr);
  const std::string details =
      here.count > 0 ? formatted(" The host waits for it {}, which empties its queue.", subject.how_often(here.count))
                     : " The host waits for it here, which empties its queue.";
  Finding finding =
      waiting.finding(subject, FindingId::sync_bound, "Synchronising", details, wait_advice(subject, here.commonest));
  const auto callback = std::ranges::find_if(subject.phase->idle, [&](const IdleUse& use) {
    return use.share >= least_idle_in_callbacks && passes_through(subject.process->stacks, use.stack, jax_callback);
  });
  if (callback == subject.phase->idle.end()) return finding;
  finding.place = {static_cast<const SourceLine&>(callback->place)};
  finding.advice =
      "Compiled code stops to call this through jax.debug.callback, jax.debug.print or a like callback. Return the "
      "values from the compiled function or its scan instead, and use them afterwards.";
  return finding;
}

std::optional<Finding> launches(const Case& subject) {
  Waiting waiting(subject, IdleCause::launching);
  if (waiting.share < least_launch_idle) return {};
  for (const IdleUse& use : subject.phase->idle) waiting.share += is_dispatching(subject, use) ? use.share : 0;
  const Phase& phase = *subject.phase;
  const double count = sum_under(subject, "", &StackUse::launches);
  if (count < least_launches) return {};
  std::string details = formatted(" The host launches work {}, and each takes the GPU only {}.",
                                  subject.how_often(count), display(phase.kernel_seconds() / count, Unit::seconds));
  const Operators products(subject, [](const OperatorUse& use) { return use.flops && !use.is_backward; });
  if (!products.empty()) details += formatted(" The largest product is {}.", operator_text(products.largest()));
  if (subject.run.profile->is_full) {
    details += " Idle time that tracing may have caused is left out. Run without --full to measure it untraced.";
  }
  const Place place = common_place(subject, &StackUse::launches, least_launches_of_a_place);
  Finding finding =
      waiting.finding(subject, FindingId::launch_bound, "Launch-bound", details, launch_advice(subject, place));
  if (place.file.empty()) return finding;
  finding.place = own_line_of(place);
  if (place.called_from) finding.place.beneath = static_cast<const SourceLine&>(place);
  return finding;
}

}  // namespace gpufacts::findings
