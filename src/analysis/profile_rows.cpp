#include "analysis/profile_rows.hpp"

#include <tuple>

#include "analysis/working_span.hpp"

namespace gpufacts {
namespace {

/// Spans that add up to more than this multiple of the time that they cover are of processes that ran at once.
constexpr double most_time_in_turns = 1.3;
constexpr std::size_t fewest_rows = 10;
constexpr std::string_view smaller_kernels = "(smaller kernels)";

void add_to(KernelUse& sum, const KernelUse& use) {
  sum.count += use.count;
  sum.seconds += use.seconds;
  sum.share += use.share;
}

void add_to(IdleUse& sum, const IdleUse& use) {
  sum.seconds += use.seconds;
  sum.share += use.share;
}

void add_to(DriverCallUse& sum, const DriverCallUse& use) {
  sum.count += use.count;
  sum.seconds += use.seconds;
}

void add_to(OperatorUse& sum, const OperatorUse& use) {
  sum.count += use.count;
  sum.seconds += use.seconds;
  sum.share += use.share;
  for (const auto work : {&OperatorUse::flops, &OperatorUse::bytes, &OperatorUse::limit_seconds}) {
    if (sum.*work) *(sum.*work) += *(use.*work);
  }
  sum.kernels.front().count += use.kernels.front().count;
  sum.kernels.front().seconds += use.kernels.front().seconds;
}

// Rows with equal keys can be summed.
auto key_of(const KernelUse& use) { return use.kind; }
auto key_of(const IdleUse& use) { return std::pair(use.cause, use.place); }
auto key_of(const DriverCallUse& use) { return use.function; }
auto key_of(const OperatorUse& use) {
  return std::tuple(use.kernels.front().kind, use.why_no_line, use.flops.has_value(), use.bytes.has_value(),
                    use.limit_seconds.has_value(), use.is_limited_by_arithmetic);
}

// What is left of a row beyond the cap.
KernelUse without_details(KernelUse use) {
  use.kind = {.name = std::string(smaller_kernels), .kernel_class = use.kind.kernel_class};
  return use;
}

IdleUse without_details(const IdleUse& use) { return {.cause = use.cause, .seconds = use.seconds, .share = use.share}; }

DriverCallUse without_details(const DriverCallUse& use) {
  return {.function = use.function, .kind = use.kind, .count = use.count, .seconds = use.seconds};
}

OperatorUse without_details(const OperatorUse& use) {
  const KernelKind& largest = use.kernels.front().kind;
  OperatorUse::Kernel all{
      .kind = {.name = std::string(smaller_kernels), .kernel_class = largest.kernel_class, .trait = largest.trait},
      .seconds = use.seconds};
  for (const OperatorUse::Kernel& kernel : use.kernels) all.count += kernel.count;
  return {.name = "(smaller operators)",
          .why_no_line = use.why_no_line,
          .count = use.count,
          .seconds = use.seconds,
          .share = use.share,
          .flops = use.flops,
          .bytes = use.bytes,
          .limit_seconds = use.limit_seconds,
          .is_limited_by_arithmetic = use.is_limited_by_arithmetic,
          .kernels = {all}};
}

/// The largest first.
template <class Use>
std::vector<Use> summed(const std::vector<Use>& rows) {
  std::map<decltype(key_of(rows.front())), std::size_t> places;
  std::vector<Use> sums;
  for (const Use& use : rows) {
    const auto [place, is_new] = places.try_emplace(key_of(use), sums.size());
    is_new ? sums.push_back(use) : add_to(sums[place->second], use);
  }
  std::ranges::stable_sort(sums, std::greater(), &Use::seconds);
  return sums;
}

template <class Use>
void cap(std::vector<Use>& rows, std::size_t most) {
  std::vector<Use> rest;
  for (std::size_t i = most; i < rows.size(); ++i) rest.push_back(without_details(rows[i]));
  rows.resize(rows.size() - rest.size());
  for (Use& sum : summed(rest)) rows.push_back(std::move(sum));
}

/// Appends a phase's rows, with their shares multiplied by its weights.
void append_rows(Phase& all, const Phase& phase, double kernel_weight, double idle_weight) {
  for (const KernelUse& use : phase.kernels) all.kernels.emplace_back(use).share *= kernel_weight;
  for (const IdleUse& use : phase.idle) all.idle.emplace_back(use).share *= idle_weight;
}

double timed_seconds(const Phase& phase) {
  double seconds = 0;
  for (const KernelUse& use : phase.kernels) seconds += use.seconds;
  return seconds;
}

/// Each process takes the others' work for idle time, which the GPU's own readings do not.
void scale_to_readings(Phase& rows, const RunGpu& gpu) {
  const WorkingSpan work(gpu.recording, gpu.end_of_warm_up);
  const bool is_measured = work.has_work() && rows.idle_share() > 0;
  const double factor = is_measured ? std::clamp((1 - work.busy()) / rows.idle_share(), 0.0, 1.0) : 1;
  for (IdleUse& use : rows.idle) {
    use.share *= factor;
    use.seconds = use.share * rows.span.seconds();
  }
}

Phase merged(const std::vector<const Phase*>& phases, const RunGpu& gpu) {
  Phase all{.span = phases.front()->span};
  double kernel_seconds = 0;
  double span_seconds = 0;
  for (const Phase* phase : phases) {
    kernel_seconds += timed_seconds(*phase);
    span_seconds += phase->span.seconds();
    all.span = {std::min(all.span.start, phase->span.start), std::max(all.span.end, phase->span.end)};
  }
  const auto weight = [&](double part, double whole) {
    return whole > 0 ? part / whole : 1 / static_cast<double>(phases.size());
  };
  for (const Phase* phase : phases) {
    append_rows(all, *phase, weight(timed_seconds(*phase), kernel_seconds),
                weight(phase->span.seconds(), span_seconds));
  }
  if (phases.size() == 1) return all;
  all.kernels = summed(all.kernels);
  all.idle = summed(all.idle);
  if (span_seconds > most_time_in_turns * all.span.seconds()) scale_to_readings(all, gpu);
  return all;
}

}  // namespace

std::vector<GpuRows> rows_by_gpu(const Run& run) {
  std::vector<GpuRows> all;
  if (!run.profile) return all;
  std::map<std::int64_t, std::vector<const Phase*>> phases_by_gpu;
  for (const TracedProcess& process : run.profile->processes) phases_by_gpu[process.gpu].push_back(&process.whole);
  for (const RunGpu& gpu : run.gpus) {
    const auto phases = phases_by_gpu.find(gpu.recording.gpu.index());
    if (phases != phases_by_gpu.end()) all.push_back({.gpu = phases->first, .rows = merged(phases->second, gpu)});
  }
  return all;
}

Phase mean_rows(const Run& run) {
  const std::vector<GpuRows> gpus = rows_by_gpu(run);
  Phase all;
  for (const GpuRows& gpu : gpus) {
    const double weight = 1 / static_cast<double>(gpus.size());
    append_rows(all, gpu.rows, weight, weight);
  }
  return {.kernels = summed(all.kernels), .idle = summed(all.idle)};
}

RowCaps RowCaps::shared_by(std::size_t count) const {
  const auto part = [&](std::size_t rows) { return std::max(rows / count, fewest_rows); };
  return {
      .kernels = part(kernels), .operators = part(operators), .idle = part(idle), .driver_calls = part(driver_calls)};
}

Phase capped(Phase phase, const RowCaps& caps) {
  cap(phase.kernels, caps.kernels);
  cap(phase.operators, caps.operators);
  cap(phase.idle, caps.idle);
  cap(phase.driver_calls, caps.driver_calls);
  return phase;
}

}  // namespace gpufacts
