#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gpufacts {

/// What a saved run or profile holds that can be compared. Shares run from 0 to 1.
struct SavedRun {
  struct Kernel {
    std::string name;
    std::string kernel_class;
    double share;  ///< Of the kernels' time, on average over the GPUs.
  };
  struct Idle {
    std::string cause;
    std::string file;
    std::int64_t line;
    std::string source;
    double share;  ///< Of the working span, on average over the GPUs.
  };

  std::string command{};
  bool is_profile = false;
  std::optional<double> exit_code{};
  std::vector<std::string> gpu_names{};
  std::optional<double> step_seconds{};
  std::optional<double> step_energy{};
  std::optional<double> step_kernels{};
  std::optional<double> duration{};
  std::optional<double> working_seconds{};
  // Sums over the GPUs that count.
  std::optional<double> energy{};
  std::optional<double> power{};
  std::optional<double> peak_memory{};
  // Their means in percent.
  std::optional<double> sm_activity{};
  std::optional<double> tensor_activity{};
  std::vector<Kernel> kernels{};
  std::vector<Idle> idle{};
  std::vector<std::string> finding_ids{};
};

}  // namespace gpufacts
