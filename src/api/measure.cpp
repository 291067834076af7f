#include "api/measure.hpp"

#include "api/examine.hpp"
#include "base/format.hpp"
#include "collect/collect.hpp"

namespace gpufacts {
namespace {

Selection selection_of(const std::string& gpus) { return gpus.empty() ? Selection() : Selection(gpus); }

bench::Watcher watcher_for(const ProgressCallback& progress) {
  return [&progress](const std::string& activity, double done) { return !progress || progress(activity, done); };
}

std::optional<double> optional_seconds(double seconds) {
  constexpr double week = 604'800;
  if (!(seconds >= 0 && seconds <= week)) {
    throw Error(ErrorCode::bad_input, formatted("the duration must be from 0 to {:.0f} seconds", week));
  }
  return seconds > 0 ? std::optional(seconds) : std::nullopt;
}

static_assert(static_cast<int>(CheckResult::pass) == static_cast<int>(health::Verdict::pass) &&
              static_cast<int>(CheckResult::fail) == static_cast<int>(health::Verdict::fail));
CheckResult result_of(health::Verdict verdict) { return static_cast<CheckResult>(verdict); }

std::optional<int> as_int(const std::optional<std::int64_t>& number) {
  return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

Benchmark benchmark_of(const bench::GpuResults& gpu, const bench::Result& result) {
  return {.gpu = static_cast<int>(gpu.index),
          .instance = as_int(gpu.instance),
          .name = std::string(result.test->name),
          .peer = as_int(result.peer),
          .unit = std::string(symbol_of(result.test->unit)),
          .measured = result.measured,
          .spread = result.spread,
          .peak = result.peak,
          .clock = result.clock,
          .share_at_clock = result.share_at_clock,
          .lower_bound = result.is_lower_bound,
          .verified = result.verified,
          .skipped = result.skipped,
          .error = result.error,
          .note = result.note,
          .power = result.power,
          .work_per_joule = result.work_per_joule};
}

}  // namespace

health::Examination examination_for(const CheckOptions& options) {
  if (options.expected_gpus < 0) throw Error(ErrorCode::bad_input, "the expected number of GPUs cannot be negative");
  health::Options plan{.request = {.fields = {}, .selection = selection_of(options.gpus)},
                       .load_seconds = optional_seconds(options.load_seconds),
                       .even_if_busy = options.even_if_busy};
  plan.criteria.has_chosen_gpus = !plan.request.selection.is_everything();
  if (options.expected_gpus > 0) plan.criteria.expected_gpus = options.expected_gpus;
  return examine(plan, watcher_for(options.progress));
}

bench::SuiteResults suite_for(const BenchOptions& options) {
  bench::Plan plan = bench::Plan::of_every_test();
  if (!options.tests.empty()) plan.tests = bench::tests_named(options.tests);
  plan.sustain_seconds = optional_seconds(options.sustain_seconds);
  const Snapshot snapshot = collect({.fields = bench::target_fields(), .selection = selection_of(options.gpus)});
  throw_if_driver_is_down(snapshot);
  return run_suite(snapshot, bench::targets_in(snapshot, options.even_if_busy), plan, watcher_for(options.progress));
}

std::string_view to_string(CheckResult result) noexcept {
  return health::name_of(static_cast<health::Verdict>(result));
}

CheckReport run_check(const CheckOptions& options) {
  const std::vector<health::Check> checks = examination_for(options).checks;
  CheckReport report{.result = result_of(verdict_of(checks)), .checks = {}};
  for (const health::Check& check : checks) {
    report.checks.push_back({.id = std::string(check.id),
                             .gpu = as_int(check.gpu),
                             .result = result_of(check.verdict),
                             .evidence = check.evidence,
                             .advice = check.advice});
  }
  return report;
}

std::vector<Benchmark> run_bench(const BenchOptions& options) {
  std::vector<Benchmark> benchmarks;
  for (const bench::GpuResults& gpu : suite_for(options).gpus) {
    if (gpu.hung_in) throw Error(ErrorCode::gpu_lost, formatted("GPU {} hung in {}", gpu.index, *gpu.hung_in));
    if (const auto& why = gpu.refused ? gpu.refused : gpu.error) {
      throw Error(ErrorCode::failed, formatted("GPU {} was not measured: {}", gpu.index, *why));
    }
    for (const bench::Result& result : gpu.results) benchmarks.push_back(benchmark_of(gpu, result));
  }
  return benchmarks;
}

}  // namespace gpufacts
