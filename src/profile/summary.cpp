#include "profile/summary.hpp"

#include "analysis/working_span.hpp"
#include "base/format.hpp"
#include "profile/idle_time.hpp"
#include "profile/loops.hpp"
#include "profile/operator_table.hpp"
#include "profile/phases.hpp"
#include "profile/step_work.hpp"

namespace gpufacts::profile {
namespace {

/// Steps that begin later in the work than this are a phase of it, and what came before is no warm-up.
constexpr double longest_start_up_share = 0.6;
/// Nor is it warm-up if it kept the GPU this busy, for more than these seconds and this share of all its work.
constexpr double most_busy_in_warm_up = 0.6;
constexpr double most_warm_up_seconds = 1;
constexpr double most_warm_up_share = 0.1;
/// A compiler tries kernels out. It is at work if the host compiles for this share of the time.
constexpr double least_share_of_compiling = 0.3;
/// What follows the last step is a phase if it has this share of all kernel time. Otherwise the program winds down.
constexpr double least_share_after_steps = 0.1;
/// Without steps, the GPU's readings may leave out the rest of the kernel time as start-up.
constexpr double least_share_in_busiest_span = 0.9;
/// A span's edges lie on samples, up to this far outside the life of its process.
constexpr double edge_seconds = 0.3;
/// Another process disturbs this one's idle time if their spans overlap by this share.
constexpr double least_shared_time = 0.3;
// The most that tracing was seen to cost a program which the host holds back, for each launch.
constexpr double most_seconds_to_time_a_launch = 10e-6;
constexpr double most_seconds_to_label_a_launch = 60e-6;
constexpr std::size_t most_operator_rows = 500;
constexpr std::size_t most_operator_rows_of_a_phase = 50;
/// Labelling that begins this soon after the steps do belongs to their start.
constexpr double early_labelling_seconds = 1;
constexpr double least_waits_of_a_loop = 3;
constexpr double least_periods_for_a_wait = 1.5;

/// One process on one GPU.
class Summarizer {
 public:
  Summarizer(const ProcessTrace& trace, std::uint32_t device, const RunGpu& gpu)
      : trace_(trace),
        device_(trace.devices().at(device)),
        recording_(gpu.recording),
        table_(trace, device, gpu.recording.gpu,
               trace.definitions().stacks().frames.size() > 1 ? ""
                                                              : "the process has no Python whose stacks can be read") {}

  [[nodiscard]] TracedProcess process() const {
    TracedProcess process = trace_.identity();
    process.gpu = recording_.gpu.index();
    process.framework = trace_.definitions().framework();
    process.stacks = trace_.definitions().stacks();
    const Marks marks = marks_in(*trace_.active());
    const TimeSpan span = working_span(marks);
    process.whole = phase_of(span, marks, most_operator_rows);
    process.steps = binned(marks_within(marks, span));
    if (const std::vector<TimeSpan> phases = phases_in(span, marks); phases.size() > 1) {
      for (const TimeSpan& phase : phases)
        process.phases.push_back(phase_of(phase, marks_in(phase), most_operator_rows_of_a_phase));
    }
    process.collectives = {trace_.calls().collectives().begin(), trace_.calls().collectives().end()};
    process.collective_count = trace_.calls().collective_count();
    process.first_compilation = compilation_before(span.start);
    process.events.kinds = trace_.definitions().kinds();
    process.events.kernels = device_.kernels;
    std::map<ContextId, StackId> stacks;
    for (TracedKernel& kernel : process.events.kernels) {
      const auto [known, is_new] = stacks.try_emplace(kernel.stack);
      if (is_new) known->second = table_.likeliest_stack(kernel.stack);
      kernel.stack = known->second;
    }
    return process;
  }

 private:
  [[nodiscard]] Marks marks_in(const TimeSpan& span) const {
    const StepSeries* series = trace_.calls().steps().series_in(span);
    // A long start-up may launch now and then, and yet take most of the time.
    if (series == nullptr && span == trace_.active()) series = trace_.calls().steps().series_in(busiest_span());
    if (series == nullptr) return {};
    double slowed_until = series->marks.front().time;
    for (const TimeSpan& labelled : trace_.labelled()) {
      if (labelled.start < slowed_until + early_labelling_seconds) slowed_until = std::max(slowed_until, labelled.end);
    }
    return steady_marks(*series, slowed_until);
  }

  /// By the GPU's readings, if they show any work.
  [[nodiscard]] TimeSpan busiest_span() const {
    const TimeSpan active = *trace_.active();
    const WorkingSpan work(recording_);
    if (!work.has_work() || active.overlap_with(work.span().start, work.span().end) == 0) return active;
    return {std::max(active.start, work.span().start), std::min(active.end, work.span().end)};
  }

  /// Whether the GPU did real work before the steps, and no mere warm-up or a compiler's trials.
  [[nodiscard]] bool is_other_work(const TimeSpan& before, const TimeSpan& busiest) const {
    const double work = table_.seconds_in(before);
    const bool was_much = work > std::max(most_warm_up_seconds, most_warm_up_share * table_.seconds_in(busiest));
    const bool was_long = before.seconds() > longest_start_up_share * busiest.seconds();
    double compiling = 0;
    for (const auto& [activity, times] : device_.timeline.tally().within(before).sampled) {
      if (trace_.definitions().meaning_of(activity.stack).cause == IdleCause::compiling) compiling += times.measured();
    }
    const bool was_compiling = compiling > least_share_of_compiling * before.seconds();
    return was_much && !was_compiling && (was_long || work > most_busy_in_warm_up * before.seconds());
  }

  [[nodiscard]] TimeSpan working_span(Marks marks) const {
    const TimeSpan busiest = busiest_span();
    if (!step_between(marks)) {
      const TimeSpan all = in_whole_slices(*trace_.active());
      return table_.seconds_in(busiest) > least_share_in_busiest_span * table_.seconds_in(all)
                 ? in_whole_slices(busiest)
                 : all;
    }
    TimeSpan span{marks.front().time, marks.back().time};
    // The first steps themselves are warm-up, however busy they were.
    const StepSeries* series = trace_.calls().steps().series_in(span);
    const double first_step = series != nullptr ? series->marks.front().time : span.start;
    if (is_other_work({busiest.start, first_step}, busiest)) span.start = busiest.start;
    const double later_work = table_.seconds_in({span.end, trace_.active()->end});
    const double longest_step = std::ranges::max(marks.subspan(1), {}, &StepMark::last_seconds).last_seconds;
    if (later_work > std::max(least_share_after_steps * table_.seconds_in(busiest), 2 * longest_step)) {
      span.end = std::max(span.end, busiest.end);
    }
    return span;
  }

  /// Why a step may hold several of these periods.
  [[nodiscard]] std::optional<std::string> doubt_about(const Step& period, const Phase& phase) const {
    if (trace_.definitions().stacks().frames.size() > 1) {
      const auto periods = static_cast<double>(period.count);
      const auto loop = inner_loop_of(table_.calls_by_stack(period.span), periods, trace_.definitions());
      if (loop) return "in the inner loop at " + loop->short_name();
      const bool is_compiled = is_inside_a_compiled_call(phase, period.seconds, trace_.definitions());
      return is_compiled ? std::optional("inside one call of a compiled function") : std::nullopt;
    }
    // Without Python, only the waits show an outer loop.
    double waits = 0;
    for (const DriverCallUse& use : phase.driver_calls) {
      if (use.kind == CallKind::wait || use.function == "cuMemcpyDtoH") waits += use.count;
    }
    const double periods_for_a_wait = phase.span.seconds() / period.seconds / waits;
    if (waits < least_waits_of_a_loop || periods_for_a_wait < least_periods_for_a_wait) return std::nullopt;
    return formatted("but the host waits only for every {:.0f} of those", periods_for_a_wait);
  }

  [[nodiscard]] Reading<Step> step_of(const Phase& phase, Marks marks, double launches) const {
    std::optional<Step> step = step_between(marks);
    if (!step) return Missing{Reason::no_data, "the kernels do not repeat"};
    const StepSeries* series = trace_.calls().steps().series_in(step->span);
    const bool is_optimizers = series != nullptr && series->is_optimizer;
    step->is_micro_batch = series != nullptr && !is_optimizers && phase.has_optimizer();
    if (const auto doubt = is_optimizers ? std::nullopt : doubt_about(*step, phase)) {
      return Missing{Reason::no_data,
                     formatted("the kernels repeat every {} {}, and nothing shows how many repeats make a step",
                               display(step->seconds, Unit::seconds), *doubt)};
    }
    step->energy = energy_of(*step, recording_);
    Phase steps{.span = step->span};
    if (step->span != phase.span) launches = table_.fill(steps);
    // Counted by launches, since a slice of time holds no whole number of steps.
    if (launches > 0)
      add_work(*step, step->span == phase.span ? phase : steps, launches / launches_in_a_step(marks), recording_);
    return *step;
  }

  [[nodiscard]] Phase phase_of(const TimeSpan& span, Marks marks, std::size_t most_rows) const {
    const TimeTally tally = device_.timeline.tally().within(span);
    Phase phase{.span = span,
                .traced_seconds = std::min(tally.exact.traced, span.seconds()),
                .coverage = std::min(1.0, (tally.exact.measured() + edge_seconds) / span.seconds())};
    const double launches = table_.fill(phase, most_rows);
    double labelled_share = 0;
    for (const TimeSpan& labelled : trace_.labelled())
      labelled_share += span.overlap_with(labelled.start, labelled.end) / span.seconds();
    add_idle_time(phase, tally, trace_.definitions(),
                  launches * (most_seconds_to_time_a_launch + labelled_share * most_seconds_to_label_a_launch));
    phase.stalls = stalls_in(device_.timeline.tally(), span, trace_.definitions());
    phase.step = step_of(phase, marks_within(marks, span), launches);
    return phase;
  }

  [[nodiscard]] std::optional<IdleUse> compilation_before(double time) const {
    Phase before{.span = {0, time}};
    add_idle_time(before, device_.timeline.tally().within(before.span), trace_.definitions(), 0);
    std::optional<IdleUse> all;
    for (const IdleUse& use : before.idle) {
      if (use.cause != IdleCause::compiling) continue;
      if (!all) all = {.cause = use.cause, .place = use.place, .stack = use.stack};
      all->seconds += use.seconds;
    }
    return all;
  }

  const ProcessTrace& trace_;
  const ProcessTrace::Device& device_;
  const Recording& recording_;
  const OperatorTable table_;
};

/// Each process takes the others' work for idle time, which the GPU's own readings do not.
void scale_to_readings(Phase& phase, const RunGpu& gpu) {
  const WorkingSpan work(gpu.recording, phase.span.start);
  if (!work.has_work() || phase.idle_share() == 0) return;
  const double factor = std::min(1.0, (1 - work.busy()) / phase.idle_share());
  for (IdleUse& use : phase.idle) {
    use.share *= factor;
    use.seconds *= factor;
  }
  for (StackUse& use : phase.stacks) use.idle_seconds *= factor;
}

void fit_to_gpu(RunGpu& gpu, std::vector<TracedProcess>& processes) {
  double first_step = never;
  for (TracedProcess& process : processes) {
    if (process.gpu != gpu.recording.gpu.index()) continue;
    const TimeSpan span = process.whole.span;
    first_step = std::min(first_step, process.whole.step ? span.start : 0);
    const bool is_shared = std::ranges::any_of(processes, [&](const TracedProcess& other) {
      return &other != &process && other.gpu == process.gpu &&
             other.whole.span.overlap_with(span.start, span.end) > least_shared_time * span.seconds();
    });
    if (is_shared) scale_to_readings(process.whole, gpu);
  }
  if (first_step == never) return;
  // Its kernels settle what the list of processes may have left open.
  gpu.used_by_command = true;
  gpu.left_out.reset();
  const WorkingSpan work(gpu.recording, first_step);
  if (!work.has_work()) return;
  gpu.end_of_warm_up = first_step;
  gpu.working = work.span();
}

/// The leading process's, with the energy of all GPUs that were traced.
Reading<Step> step_of_job(const Run& run) {
  const std::vector<TracedProcess>& processes = run.profile->processes;
  if (processes.empty()) return Missing{Reason::no_data, "no kernel was traced"};
  return processes.front().whole.step.map([&](Step step) {
    step.energy = 0.0;
    for (const RunGpu& gpu : run.gpus) {
      if (run.profile->process_on(gpu.recording.gpu.index()) == nullptr) continue;
      step.energy = combine(step.energy, energy_of(step, gpu.recording), std::plus());
    }
    return step;
  });
}

}  // namespace

bool summarize(Run& run, const std::vector<const ProcessTrace*>& traces) {
  std::vector<TracedProcess>& processes = run.profile->processes;
  bool has_all_gpus = true;
  for (const ProcessTrace* trace : traces) {
    bool is_first_gpu = true;
    for (const auto& entry : trace->devices()) {
      if (!trace->active()) break;
      const auto gpu =
          std::ranges::find(run.gpus, entry.second.uuid, [](const RunGpu& one) { return one.recording.gpu.id().uuid; });
      has_all_gpus &= gpu != run.gpus.end();
      if (gpu == run.gpus.end()) continue;
      TracedProcess process = Summarizer(*trace, entry.first, *gpu).process();
      if (process.whole.kernels.empty()) continue;
      // The host's events belong to the process once.
      if (!std::exchange(is_first_gpu, false)) {
        process.events = {.kinds = process.events.kinds,
                          .kernels = process.events.kernels,
                          .ranges = {},
                          .regions = {},
                          .samples = {}};
      }
      processes.push_back(std::move(process));
    }
    if (is_first_gpu && !trace->identity().events.regions.empty()) {
      run.profile->with_only_regions.push_back(trace->identity());
    }
  }
  std::ranges::stable_sort(processes, std::greater(),
                           [](const TracedProcess& one) { return one.whole.kernel_seconds(); });
  for (RunGpu& gpu : run.gpus) fit_to_gpu(gpu, processes);
  run.profile->step = step_of_job(run);
  return has_all_gpus;
}

}  // namespace gpufacts::profile
