#include "bench/burn.hpp"

#include "base/time.hpp"
#include "bench/measure.hpp"
#include "bench/theory.hpp"

namespace gpufacts::bench {
namespace {

std::vector<Buffer> claim_memory(const Target& target, Heartbeat& heartbeat) {
  constexpr std::size_t piece = 1U << 30U;
  std::vector<Buffer> buffers;
  for (std::size_t left = usable_bytes(target, cuda::free_memory()) / 10 * 9; left >= chunk_bytes;
       left -= buffers.back().bytes) {
    heartbeat.beat();
    try {
      buffers.emplace_back(std::min(left, piece));
    } catch (const cuda::Failure& failure) {
      if (failure.status() != cuda::out_of_memory) throw;
      break;
    }
  }
  return buffers;
}

const MathVariant& hottest_variant(const Target& target) {
  const auto capability = target.capability();
  const MathVariant* tensor = capability ? best_variant("tensor.fp16", *capability) : nullptr;
  return tensor != nullptr && !lacks_hardware_for(*tests_named("tensor.fp16").front(), target)
             ? *tensor
             : math_variants().front();
}

}  // namespace

MemoryFindings test_memory(const Target& target, Heartbeat& heartbeat) {
  constexpr unsigned rounds = 4;
  const GpuContext gpu(target.cuda_ordinal());
  const std::vector<Buffer> buffers = claim_memory(target, heartbeat);
  MemoryFindings findings;
  for (const Buffer& buffer : buffers) findings.bytes += static_cast<double>(buffer.bytes);
  for (unsigned round = 0; round < rounds && findings.wrong_words == 0; ++round, ++findings.patterns) {
    heartbeat.begin("memory patterns", 1.0 * round / rounds);
    // Each buffer has its own, and all are written before any is read, so that addresses which alias show.
    const auto pattern_of = [&](std::size_t i) {
      const Pattern pattern = Pattern::random(std::uint64_t{round / 2 + 1} << 32U | i);
      return round % 2 == 0 ? pattern : pattern.inverted();
    };
    for (std::size_t i = 0; i < buffers.size(); ++i, heartbeat.beat())
      gpu.run([&] { gpu.fill(buffers[i], pattern_of(i)); });
    for (std::size_t i = 0; i < buffers.size(); ++i, heartbeat.beat())
      findings.wrong_words += gpu.wrong_words(buffers[i], pattern_of(i));
  }
  return findings;
}

void burn(const Target& target, double seconds, Heartbeat& heartbeat, Shared<BurnState>& state) {
  const MathVariant& variant = hottest_variant(target);
  const Test& test = *tests_named(variant.test).front();
  Result result{.test = &test, .peak = peak_of(test, target), .is_lower_bound = gives_a_lower_bound(test, target)};
  state.update([&](BurnState& shared) { shared.result = result; });
  const GpuContext gpu(target.cuda_ordinal());
  const WorkloadPointer workload = math_workload(gpu, variant, MathProblem(variant));
  bool all_right = true;
  const std::uint64_t size = size_for(*workload, longest_trial_seconds, heartbeat, all_right);

  TrialLog trials;
  const double start = steady_seconds();
  double elapsed = 0;
  do {
    heartbeat.begin("sustained load", elapsed / seconds);
    const Trial trial = workload->run(size);
    trials.add(trial);
    all_right &= trial.is_right;
    elapsed = steady_seconds() - start;
    state.update([&](BurnState& shared) { shared = {result, elapsed, trial.rate()}; });
  } while (elapsed < seconds && all_right);

  summarise(*workload, std::move(trials).kept(), all_right, result);
  observe_and_compare(result, target);
  state.update([&](BurnState& shared) { shared.result = result; });
}

}  // namespace gpufacts::bench
