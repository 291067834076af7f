#include "bench/measure.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/time.hpp"
#include "bench/theory.hpp"
#include "collect/gpu_reader.hpp"
#include "os/threads.hpp"
#include "track/sampler.hpp"

namespace gpufacts::bench {
namespace {

/// Trials that are over before a power cap can act, and enough of them for a steady median.
struct Burst {
  double trial_seconds;
  int trials;
};
constexpr Burst arithmetic_burst{.trial_seconds = 0.003, .trials = 15};
constexpr Burst other_burst{.trial_seconds = 0.008, .trials = 7};
/// The power figure is given up after this long, so that a slow sampler holds up no test.
constexpr double sample_patience = 0.5;

}  // namespace

std::uint64_t size_for(Workload& workload, double seconds, Heartbeat& heartbeat, bool& all_right) {
  constexpr double largest = 1 << 24;
  // The first trial pays for loading the kernel.
  all_right &= workload.run(1).is_right;
  for (double size = 1;;) {
    heartbeat.beat();
    const Trial trial = workload.run(static_cast<std::uint64_t>(size));
    all_right &= trial.is_right;
    const double fitting = std::clamp(std::round(size * seconds / trial.seconds), 1.0, largest);
    if (fitting <= 8 * size || !all_right) return static_cast<std::uint64_t>(std::min(fitting, 8 * size));
    size *= 4;
  }
}

void TrialLog::add(const Trial& trial) {
  constexpr std::size_t most = 4096;
  if (kept_.size() >= most) {
    std::size_t place = 0;
    std::erase_if(kept_, [&](const Trial& old) { return place++ % 2 == 1 && old.is_right; });
    stride_ *= 2;
  }
  if (seen_++ % stride_ == 0 || !trial.is_right) kept_.push_back(trial);
}

void summarise(Workload& workload, std::vector<Trial> trials, bool all_right, Result& result) {
  all_right = all_right && workload.left_the_right_data();
  result.sms = workload.sm_findings();
  std::sort(trials.begin(), trials.end(), [](const Trial& a, const Trial& b) { return a.rate() < b.rate(); });
  const auto count = static_cast<double>(trials.size());
  double mean = 0;
  double squares = 0;
  for (const Trial& trial : trials) mean += trial.rate() / count;
  for (const Trial& trial : trials) {
    squares += std::pow(trial.rate() - mean, 2);
    all_right &= trial.is_right;
  }
  result.verified = all_right;
  if (!all_right) {
    result.error = result.sms.wrong.empty()
                       ? "the GPU's result differs from the host's"
                       : formatted("the result of {} differs from the host's", sms_called(result.sms.wrong));
    result.measured = result.spread = result.clock = result.share_at_clock =
        Missing{Reason::implausible, "the result was wrong"};
    return;
  }
  // One real trial, so that the rate and the clock belong together.
  const Trial& middle = trials[trials.size() / 2];
  result.measured = result.test->kind == Kind::latency ? 1 / middle.rate() : middle.rate();
  result.spread = count > 1 ? Reading<double>(100 * std::sqrt(squares / (count - 1)) / mean) : Reason::no_data;
  result.clock =
      middle.sm_clock.is(Reason::not_read) ? unsupported("this test does not depend on a clock") : middle.sm_clock;
}

void measure_burst(Workload& workload, Result& result, Heartbeat& heartbeat) {
  const bool is_arithmetic = result.test->kind == Kind::math || result.test->kind == Kind::tensor;
  const Burst burst = is_arithmetic ? arithmetic_burst : other_burst;
  bool all_right = true;
  const std::uint64_t size = size_for(workload, burst.trial_seconds, heartbeat, all_right);
  std::vector<Trial> trials;
  for (int i = 0; i < burst.trials; ++i) {
    heartbeat.beat();
    // Rests keep the power cap away. The card also picks its clock anew after each, which the median evens out.
    if (is_arithmetic && i % 3 == 0) pause_for(std::chrono::milliseconds(30));
    trials.push_back(workload.run(size));
  }
  summarise(workload, std::move(trials), all_right, result);
}

void measure_sustained(Workload& workload, Result& result, double seconds, const GpuId& gpu, Heartbeat& heartbeat) {
  bool all_right = true;
  const std::uint64_t size = size_for(workload, longest_trial_seconds, heartbeat, all_right);
  const track::Subscription sampler(gpu, {.energy = true});
  const auto sample_now = [&] { return sampler.covering(steady_seconds(), deadline_in(sample_patience)); };
  const auto before = sample_now();
  const double start = steady_seconds();
  TrialLog trials;
  Trial trial;
  double work = 0;
  do {
    heartbeat.beat();
    trial = workload.run(size);
    trials.add(trial);
    work += trial.work;
  } while (steady_seconds() - start < seconds && trial.is_right);
  const double elapsed = steady_seconds() - start;
  const auto after = sampler.fresh(deadline_in(sample_patience));

  summarise(workload, std::move(trials).kept(), all_right, result);
  result.power = before && after ? SampleDelta(*before, *after).mean_power() : Reason::timed_out;
  result.work_per_joule =
      combine(result.measured, result.power, [&](double, double watts) { return work / elapsed / watts; });
}

void observe_and_compare(Result& result, const Target& target) {
  if (!result.measured) return;
  const Request request = widened({.fields = observed_fields});
  Shared<Gpu> answers;
  read_gpu(target.board.id(), request, answers);
  Gpu observed = answers.copy();
  complete(observed, request);
  compare_with_theory(result, target, observed);
}

}  // namespace gpufacts::bench
