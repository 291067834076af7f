#include "formats/error_messages.hpp"

#include <algorithm>
#include <span>

#include "base/format.hpp"
#include "base/text.hpp"
#include "formats/smi_failures.hpp"
#include "model/advice.hpp"

namespace gpufacts {
namespace {

struct KnownError {
  std::string_view words;
  ProblemKind kind;
  std::string_view advice;
};

constexpr std::string_view upgrade_the_driver =
    "Upgrade the driver, or use a program built for an older CUDA. Where `nvidia-smi` fails too, fix that first.";
constexpr std::string_view show_cuda_a_gpu =
    "Run `nvidia-smi` in the same place, and if it fails, fix that first. If it lists the GPUs, check "
    "CUDA_VISIBLE_DEVICES, and that the job or the container was given one.";
constexpr std::string_view give_it_libcuda =
    "Start a container with GPU access (docker run --gpus all). Elsewhere, install NVIDIA's driver with its libcuda.";

/// What follows "Failed to initialize NVML: ".
constexpr auto nvml_errors = std::to_array<KnownError>({
    {"Driver/library version mismatch", ProblemKind::driver_mismatch, advice::reboot_after_upgrade},
    {"RM has detected an NVML/RM version mismatch", ProblemKind::driver_mismatch, advice::reboot_after_upgrade},
    {"Driver Not Loaded", ProblemKind::driver_not_loaded, advice::load_the_module},
    {"Insufficient Permissions", ProblemKind::devices_unreachable, advice::join_the_group},
    {"GPU access blocked by the operating system", ProblemKind::devices_unreachable,
     "A container or a job was not given the GPUs. Under WSL2, update Windows and its NVIDIA driver."},
    {"Unknown Error", ProblemKind::nvml_failed,
     "A container that has lost its GPU devices must be recreated. Elsewhere, look for NVRM lines in `sudo dmesg`."},
});

/// Why modprobe could not load the module.
constexpr auto module_errors = std::to_array<KnownError>({
    {"Key was rejected by service", ProblemKind::driver_not_loaded, advice::sign_the_module},
    {"Required key not available", ProblemKind::driver_not_loaded, advice::sign_the_module},
    {"not found in directory", ProblemKind::driver_not_loaded, advice::reinstall_the_driver},
    {"Exec format error", ProblemKind::driver_not_loaded, advice::reinstall_the_driver},
    {"Invalid module format", ProblemKind::driver_not_loaded, advice::reinstall_the_driver},
    {"Unknown symbol in module", ProblemKind::driver_not_loaded, advice::reinstall_the_driver},
    {"Operation not permitted", ProblemKind::driver_not_loaded,
     "Run modprobe as root, and outside any container. If it was, Secure Boot may have refused an unsigned module."},
    {"No such device", ProblemKind::driver_not_loaded,
     "The card is missing, unsupported, or held by another module. The NVRM lines in `sudo dmesg` say which."},
    {"could not insert", ProblemKind::driver_not_loaded, advice::read_the_driver_log},
});

constexpr auto setup_errors = std::to_array<KnownError>({
    {"nvidia-smi: command not found", ProblemKind::nvml_missing, advice::install_the_driver},
    {"nvidia-smi: not found", ProblemKind::nvml_missing, advice::install_the_driver},
    {"command not found: nvidia-smi", ProblemKind::nvml_missing, advice::install_the_driver},
    {"Command 'nvidia-smi' not found", ProblemKind::nvml_missing, advice::install_the_driver},
    {"'nvidia-smi' is not recognized", ProblemKind::nvml_missing,
     "Install NVIDIA's driver for Windows. An old one keeps nvidia-smi outside the PATH, in the folder NVSMI."},
    {"libnvidia-ml.so.1: cannot open shared object file", ProblemKind::nvml_missing, advice::install_the_libraries},
    {"Driver/library version mismatch", ProblemKind::driver_mismatch, advice::reboot_after_upgrade},
    {"driver/library version mismatch", ProblemKind::driver_mismatch, advice::reboot_after_upgrade},
});

constexpr auto cuda_errors = std::to_array<KnownError>({
    {"uncorrectable ECC error encountered", ProblemKind::cuda_failed,
     "`nvidia-smi -q -d ECC` shows which GPU it was. Stop its work, then reset it (nvidia-smi -r), or reboot."},
    {"uncorrectable NVLink error detected", ProblemKind::cuda_failed, advice::reboot_after_xids},
    {"system not yet initialized", ProblemKind::cuda_failed, advice::start_the_fabric},
    {"unsupported display driver / cuda driver combination", ProblemKind::cuda_failed, advice::match_libcuda},
    {"forward compatibility was attempted on non supported HW", ProblemKind::cuda_failed, advice::match_libcuda},
    {"CUDA driver version is insufficient for CUDA runtime version", ProblemKind::cuda_failed, upgrade_the_driver},
    {"The NVIDIA driver on your system is too old", ProblemKind::cuda_failed, upgrade_the_driver},
    {"Found no NVIDIA driver on your system", ProblemKind::cuda_missing, give_it_libcuda},
    {"libcuda.so.1: cannot open shared object file", ProblemKind::cuda_missing, give_it_libcuda},
    {"no CUDA-capable device is detected", ProblemKind::cuda_failed, show_cuda_a_gpu},
    {"No CUDA GPUs are available", ProblemKind::cuda_failed, show_cuda_a_gpu},
    {"CUDA-capable devices are busy or unavailable", ProblemKind::cuda_failed,
     "Another process may hold a GPU that is in an exclusive mode. If none does, look for Xid lines in `sudo dmesg`."},
});

constexpr std::size_t longest_error_line = 200;

// Only the known words are repeated, since the rest of the line may name anything.
std::optional<Problem> first_problem_in(std::string_view text, std::span<const KnownError> errors,
                                        std::string_view introduction = "The message says") {
  const auto found = std::ranges::find_if(errors, [&](const KnownError& error) { return contains(text, error.words); });
  if (found == errors.end()) return std::nullopt;
  return Problem::of(found->kind, formatted("{}: {}.", introduction, found->words), found->advice);
}

std::string_view rest_of_the_line(std::string_view text, std::size_t start) {
  text = text.substr(start, longest_error_line);
  // A notebook writes its line ends out.
  return trim(text.substr(0, text.find_first_of("\n\\")));
}

// modprobe: ERROR: could not insert 'nvidia': Key was rejected by service
std::optional<Problem> module_problem_in(std::string_view text) {
  for (const std::string_view opening : {"could not insert 'nvidia", "FATAL: Module nvidia"}) {
    for (std::size_t at = text.find(opening); at != nowhere; at = text.find(opening, at + 1)) {
      const std::string_view line = rest_of_the_line(text, at);
      // The GPUs work without these.
      if (contains(line, "peermem") || contains_word(line, "fs")) continue;
      if (auto problem = first_problem_in(line, module_errors, "modprobe could not load the kernel module"))
        return problem;
    }
  }
  return std::nullopt;
}

Problem problem_of_reaching_the_driver(std::string_view text) {
  if (contains(text, "sufficient permissions")) {
    return Problem::of(ProblemKind::devices_unreachable, "nvidia-smi said that it lacks permission.",
                       formatted("Run it as an administrator. If it still fails, the driver does not work. {}",
                                 advice::repair_the_windows_driver));
  }
  if (contains(text, "WDDM mode") || contains(text, "C:\\") || contains(text, "nvidia-smi.exe")) {
    return Problem::of(ProblemKind::driver_not_loaded, "nvidia-smi could not reach the NVIDIA driver.",
                       advice::repair_the_windows_driver);
  }
  return module_problem_in(text).value_or(Problem::of(
      ProblemKind::driver_not_loaded, "nvidia-smi could not reach the NVIDIA kernel module.", advice::load_the_module));
}

}  // namespace

std::optional<Problem> driver_problem_in(std::string_view text) {
  if (contains(text, smi::cannot_reach_the_driver)) return problem_of_reaching_the_driver(text);
  if (contains(text, smi::lacks_its_library)) {
    return Problem::of(ProblemKind::nvml_missing, "The NVIDIA driver's library, libnvidia-ml.so, is missing.",
                       advice::install_the_libraries);
  }
  const std::size_t failure = text.find(smi::cannot_start_nvml);
  if (failure == nowhere) return std::nullopt;
  const std::string_view line = rest_of_the_line(text, failure);
  const auto known = first_problem_in(line, nvml_errors, formatted("nvidia-smi said: {}", smi::cannot_start_nvml));
  if (!known) {
    return Problem::of(ProblemKind::nvml_failed, formatted("nvidia-smi said \"{}\".", line),
                       advice::read_the_driver_log);
  }
  return known->is(ProblemKind::driver_not_loaded) ? module_problem_in(text).value_or(*known) : known;
}

std::optional<Problem> cuda_problem_in(std::string_view text) { return first_problem_in(text, cuda_errors); }

std::optional<Problem> program_problem_in(std::string_view text) {
  if (auto problem = module_problem_in(text)) return problem;
  if (auto problem = first_problem_in(text, setup_errors)) return problem;
  return cuda_problem_in(text);
}

}  // namespace gpufacts
