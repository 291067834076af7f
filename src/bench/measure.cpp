#include "bench/measure.hpp"

#include <algorithm>
#include <cmath>
#include <thread>

#include "base/time.hpp"
#include "bench/theory.hpp"
#include "collect/read_gpu.hpp"
#include "track/sampler.hpp"

namespace gpufacts::bench {

std::uint64_t size_for(Workload& workload, double seconds, Pulse& pulse, bool& all_right) {
  constexpr double largest = 1 << 24;
  // The first shot pays for loading the kernel.
  all_right &= workload.shoot(1).is_right;
  for (double size = 1;;) {
    pulse.beat();
    const Shot shot = workload.shoot(static_cast<std::uint64_t>(size));
    all_right &= shot.is_right;
    const double fitting = std::clamp(std::round(size * seconds / shot.seconds), 1.0, largest);
    if (fitting <= 8 * size || !all_right) return static_cast<std::uint64_t>(std::min(fitting, 8 * size));
    size *= 4;
  }
}

void ShotLog::add(const Shot& shot) {
  constexpr std::size_t most = 4096;
  if (kept_.size() >= most) {
    std::size_t place = 0;
    std::erase_if(kept_, [&](const Shot& old) { return place++ % 2 == 1 && old.is_right; });
    stride_ *= 2;
  }
  if (seen_++ % stride_ == 0 || !shot.is_right) kept_.push_back(shot);
}

void summarise(std::vector<Shot> shots, bool all_right, Result& result) {
  std::sort(shots.begin(), shots.end(), [](const Shot& a, const Shot& b) { return a.rate() < b.rate(); });
  const auto count = static_cast<double>(shots.size());
  double mean = 0;
  double squares = 0;
  for (const Shot& shot : shots) mean += shot.rate() / count;
  for (const Shot& shot : shots) {
    squares += std::pow(shot.rate() - mean, 2);
    all_right &= shot.is_right;
  }
  result.verified = all_right;
  if (!all_right) {
    result.error = "the GPU's result differs from the host's";
    result.measured = result.spread = result.clock = result.share_at_clock =
        Missing{Reason::implausible, "the result was wrong"};
    return;
  }
  const Shot& median = shots[shots.size() / 2];
  result.measured = result.test->kind == Kind::latency ? 1 / median.rate() : median.rate();
  result.spread = count > 1 ? Reading<double>(100 * std::sqrt(squares / (count - 1)) / mean) : Reason::no_data;
  result.clock = median.sm_clock.is(Reason::not_read) ? unsupported("no clock sets its pace") : median.sm_clock;
}

void measure_burst(Workload& workload, Result& result, Pulse& pulse) {
  const bool is_arithmetic = result.test->kind == Kind::math || result.test->kind == Kind::tensor;
  bool all_right = true;
  const std::uint64_t size = size_for(workload, is_arithmetic ? 0.003 : 0.008, pulse, all_right);
  std::vector<Shot> shots;
  for (int i = 0; i < (is_arithmetic ? 15 : 7); ++i) {
    pulse.beat();
    // Rests keep the power cap away. The card also picks its clock anew after each, which the median evens out.
    if (is_arithmetic && i % 3 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(30));
    shots.push_back(workload.shoot(size));
  }
  summarise(std::move(shots), all_right && workload.left_the_right_data(), result);
}

void measure_sustained(Workload& workload, Result& result, double seconds, unsigned gpu_index, Pulse& pulse) {
  bool all_right = true;
  const std::uint64_t size = size_for(workload, longest_shot_seconds, pulse, all_right);
  const track::Subscription sampler(gpu_index, {});
  const auto sample_now = [&] { return sampler.covering(steady_seconds(), deadline_in(0.5)); };
  const auto before = sample_now();
  const double start = steady_seconds();
  ShotLog shots;
  Shot shot;
  double work = 0;
  do {
    pulse.beat();
    shot = workload.shoot(size);
    shots.add(shot);
    work += shot.work;
  } while (steady_seconds() - start < seconds && shot.is_right);
  const double elapsed = steady_seconds() - start;
  const auto after = sampler.fresh(deadline_in(0.5));

  summarise(std::move(shots).kept(), all_right && workload.left_the_right_data(), result);
  result.power = before && after ? track::Interval(*before, *after).mean(track::power) : Reason::timed_out;
  result.work_per_joule =
      combine(result.measured, result.power, [&](double, double watts) { return work / elapsed / watts; });
}

void observe_and_compare(Result& result, const Target& target) {
  if (!result.measured) return;
  Shared<Gpu> observed;
  read_gpu(static_cast<unsigned>(target.board.index()), {observed_fields}, observed);
  compare_with_theory(result, target, observed.copy());
}

}  // namespace gpufacts::bench
