// Where NVML's time goes in a short process, with and without the command's fast start. Takes a few seconds.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

#include "base/time.hpp"
#include "nvidia/nvml_queries.hpp"

namespace {
using namespace gpufacts;

constexpr std::size_t rounds = 41;
constexpr std::array parts{"nvmlInit", "the first handle", "the first readings", "the exit"};

/// When each part began, and when the last one ended.
using Moments = std::array<double, parts.size() + 1>;

[[noreturn]] void run_child(bool is_fast, Moments& moments) {
  if (is_fast) nvml::enable_fast_start();
  moments[0] = steady_seconds();
  if (!nvml::start().succeeded()) _exit(1);
  moments[1] = steady_seconds();
  const Reading<nvml::Handle> gpu = nvml::get(nvml::DeviceGetHandleByIndex_v2, 0U);
  if (!gpu) _exit(1);
  moments[2] = steady_seconds();
  (void)nvml::get_temperature(*gpu);
  (void)nvml::get(nvml::DeviceGetUtilizationRates, *gpu);
  (void)nvml::get(nvml::DeviceGetPowerUsage, *gpu);
  (void)nvml::get(nvml::DeviceGetTotalEccErrors, *gpu, nvml::uncorrected, nvml::since_loading);
  moments[3] = steady_seconds();
  _exit(0);
}

double median_milliseconds(const std::vector<Moments>& runs, std::size_t part) {
  std::vector<double> seconds(runs.size());
  std::ranges::transform(runs, seconds.begin(), [&](const Moments& run) { return run[part + 1] - run[part]; });
  std::ranges::sort(seconds);
  return 1e3 * seconds[seconds.size() / 2];
}

}  // namespace

int main() {
  void* shared = mmap(nullptr, sizeof(Moments), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return 1;
  auto& moments = *static_cast<Moments*>(shared);
  std::vector<Moments> plain;
  std::vector<Moments> fast;
  for (std::size_t turn = 0; turn < 2 * rounds; ++turn) {
    const bool is_fast = turn % 2 == 1;
    const pid_t child = fork();
    if (child == 0) run_child(is_fast, moments);
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0) {
      std::fputs("NVML gave no first GPU.\n", stderr);
      return 1;
    }
    moments.back() = steady_seconds();
    (is_fast ? fast : plain).push_back(moments);
  }
  std::printf("%-20s%8s%12s\n", "ms", "plain", "fast start");
  for (std::size_t part = 0; part < parts.size(); ++part) {
    std::printf("%-20s%8.2f%12.2f\n", parts[part], median_milliseconds(plain, part), median_milliseconds(fast, part));
  }
}
