#include "views/bench.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "bench/suite.hpp"
#include "collect/own_advice.hpp"
#include "commands/commands.hpp"
#include "commands/source.hpp"
#include "formats/bench_json.hpp"
#include "model/advice.hpp"
#include "os/signals.hpp"
#include "terminal/output.hpp"
#include "terminal/progress.hpp"

namespace gpufacts {
namespace {

constexpr Option only_tests{"--only", "", "LIST", "Only these tests, or groups such as tensor, memory and host",
                            bench::test_names};
constexpr Option sustain{"--sustain", "", "SECONDS", "Run each test this long, and add power and work per joule"};

int bench_status(const bench::SuiteResults& suite, int machine_status) {
  const auto any = [&](auto is_so) { return std::any_of(suite.gpus.begin(), suite.gpus.end(), is_so); };
  const auto has_wrong_result = [](const bench::GpuResults& gpu) {
    return std::any_of(gpu.results.begin(), gpu.results.end(),
                       [](const bench::Result& result) { return result.error; });
  };
  if (any(has_wrong_result)) return found_something;
  if (suite.was_interrupted) return interrupted_status();
  if (any([](const bench::GpuResults& gpu) { return gpu.hung_in; })) return static_cast<int>(ErrorCode::gpu_lost);
  if (machine_status != 0) return machine_status;
  return any([](const bench::GpuResults& gpu) { return gpu.refused || gpu.error; })
             ? static_cast<int>(ErrorCode::failed)
             : 0;
}

int run_bench(const Arguments& arguments) {
  bench::Plan plan = bench::Plan::of_every_test();
  if (const auto list = arguments.text(only_tests)) plan.tests = bench::tests_named(*list);
  plan.sustain_seconds = arguments.number(sustain, 0.1, 86400);
  plan.timeout_seconds = request_for(arguments, {}).timeout_seconds;
  const Snapshot snapshot = read_machine(arguments, bench::target_fields());

  catch_stop_signals();
  const bench::SuiteResults suite = [&] {
    Progress progress;
    return bench::run_suite(snapshot, bench::targets_in(snapshot, arguments.has(option::force)), plan,
                            std::ref(progress));
  }();
  if (arguments.has(option::json)) {
    print(to_json(suite.gpus, suite.was_interrupted));
  } else {
    print(bench_view(suite.gpus, Style::of(standard_output).width));
  }
  for (const bench::GpuResults& gpu : suite.gpus) {
    const auto why = gpu.refused ? gpu.refused : gpu.error;
    if (why && !snapshot.gpu(gpu.index)->fault()) tell(formatted("GPU {} was not measured: {}", gpu.index, *why));
    if (gpu.hung_in)
      tell(formatted("GPU {} hung in {}.", gpu.index, *gpu.hung_in), advice::here(advice::look_for_xids));
  }
  if (suite.was_interrupted) tell("interrupted");
  if (snapshot.gpus.empty() && !failure_of(snapshot)) tell("the driver reports no GPU");
  return bench_status(suite, report_faults(snapshot));
}

}  // namespace

Command bench_command() {
  return {"bench",
          "Benchmark arithmetic, memory and links against their peaks",
          {only_tests, sustain, option::force, option::id, option::json, option::timeout},
          run_bench};
}

}  // namespace gpufacts
