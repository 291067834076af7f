#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <gpufacts/reading.hpp>

// `gpufacts check` and `gpufacts bench` as functions. Both initialise CUDA in this process.
namespace gpufacts {

/// Called about ten times a second on the caller's thread, with `done` from 0 to 1. Return false to stop the work.
using ProgressCallback = std::function<bool(const std::string& activity, double done)>;

/// From the least serious to the most.
enum class CheckResult : std::uint8_t { skip, pass, warn, fail };
std::string_view to_string(CheckResult result) noexcept;

struct CheckOptions {
  /// The GPUs to check, written as for `--id`. Empty means all.
  std::string gpus{};
  /// How many GPUs the machine should have. 0 accepts any number.
  int expected_gpus = 0;
  /// If above 0, a load test also runs on every GPU for this long.
  double load_seconds = 0;
  bool even_if_busy = false;
  ProgressCallback progress{};
};

struct CheckReport {
  struct Check {
    std::string id;
    std::optional<int> gpu;  ///< None for a check of the host.
    CheckResult result = CheckResult::skip;
    std::string evidence;
    std::string advice;  ///< Empty where there is nothing to do.
  };
  CheckResult result = CheckResult::skip;
  std::vector<Check> checks;
};

/// A broken driver or GPU is a failed check, not an exception.
CheckReport run_check(const CheckOptions& options = {});

struct BenchOptions {
  /// The tests to run, written as for `--only`, such as "tensor,memory.read". Empty means all.
  std::string tests{};
  std::string gpus{};
  /// If above 0, each test runs for this long and its power is measured.
  double sustain_seconds = 0;
  bool even_if_busy = false;
  ProgressCallback progress{};
};

/// One test on one GPU. The members mean what the keys of `bench --json` do.
struct Benchmark {
  int gpu = 0;
  std::optional<int> instance;
  std::string name;
  std::optional<int> peer;
  std::string unit;
  Reading<double> measured;
  Reading<double> spread;
  Reading<double> peak;
  Reading<double> clock;
  Reading<double> share_at_clock;
  bool lower_bound = false;
  Reading<bool> verified;
  std::optional<std::string> skipped;
  std::optional<std::string> error;
  std::string note;
  Reading<double> power;
  Reading<double> work_per_joule;
};

/// Throws an Error if a GPU is busy, hangs or cannot be used. If the callback stops it, it returns the results so far.
std::vector<Benchmark> run_bench(const BenchOptions& options = {});

}  // namespace gpufacts
