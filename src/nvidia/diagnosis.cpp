#include "nvidia/diagnosis.hpp"

#include <cerrno>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/advice.hpp"
#include "nvidia/cuda.hpp"
#include "os/environment.hpp"
#include "os/files.hpp"
#include "os/host.hpp"

namespace gpufacts {
namespace {

Problem stub(ProblemKind kind, const Library& library) {
  return Problem::of(kind, formatted("{} is the CUDA toolkit's stub, not the driver's library.", library.path()),
                     "Remove its folder from LD_LIBRARY_PATH and ld.so.conf; a stub is only for linking.");
}

std::string advice_on_loading(const std::vector<sysfs::Card>& cards, bool has_library) {
  // Without a list of the cards, one may be there.
  bool has_card = why_no_sysfs().has_value();
  for (const sysfs::Card& card : cards) {
    if (!card.is_nvidia()) continue;
    has_card = true;
    if (card.kernel_driver.empty() || card.kernel_driver == "nvidia") continue;
    return advice::free_the_card_from(card.kernel_driver);
  }
  if (!has_library && sysfs::kernel_module_version())
    return formatted("The kernel module is loaded. {}", advice::install_the_libraries);
  if (!has_card) return "There is no NVIDIA card on the PCI bus. `gpufacts --demo` plays a recording of an H100.";
  return std::string(has_library ? advice::load_the_module : advice::install_the_driver);
}

Problem mismatch(const Library& library) {
  const std::string path = library.path();
  constexpr std::string_view stem = "libnvidia-ml.so.";
  const std::string_view file = base_name(path);
  // NVML answers this one call without being initialised; its version is the driver's behind a CUDA major.
  const std::string told = nvml::get_text(nvml::SystemGetNVMLVersion).value_or("");
  std::string version = told.empty() ? "of an unknown version" : told.substr(told.find('.') + 1);
  if (file.starts_with(stem) && contains(file.substr(stem.size()), ".")) version = file.substr(stem.size());
  return Problem::of(ProblemKind::driver_mismatch,
                     formatted("The driver's library is {}, but the loaded kernel module is {}.", version,
                               sysfs::kernel_module_version().value_or("another version")),
                     advice::reboot_after_upgrade);
}

std::optional<Problem> unreachable_control_device() {
  const int error_number = why_unopenable(system_path("/dev/nvidiactl"));
  if (error_number == 0 || why_no_sysfs()) return std::nullopt;
  return Problem::of(
      ProblemKind::devices_unreachable,
      formatted("/dev/nvidiactl cannot be opened: {}. This is not a hardware fault.", error_text(error_number)),
      error_number == EACCES ? advice::join_the_group : advice::recreate_the_container);
}

}  // namespace

Problem diagnose_nvml(const nvml::Start& start, const std::vector<sysfs::Card>& cards) {
  if (!start.library.is_loaded()) {
    return Problem::of(ProblemKind::nvml_missing,
                       start.library.is_absent()
                           ? formatted("The NVIDIA driver's library, {}, is not installed.", nvml_file)
                           : formatted("The NVIDIA driver's library cannot be loaded: {}.", start.library.error()),
                       advice_on_loading(cards, false));
  }
  if (start.is_stub) return stub(ProblemKind::nvml_stub, start.library);
  if (start.status == nvml::library_mismatch) return mismatch(start.library);
  if (start.status == nvml::driver_not_loaded) {
    return Problem::of(ProblemKind::driver_not_loaded,
                       why_no_sysfs() ? "The NVIDIA driver is not loaded, or cannot be reached."
                                      : "The NVIDIA kernel module is not loaded, or cannot be reached.",
                       advice_on_loading(cards, true));
  }
  if (start.status == nvml::gpu_is_lost) {
    return Problem::of(ProblemKind::driver_hung, "NVML cannot start, because a GPU is lost.",
                       advice::reboot_after_xids);
  }
  return unreachable_control_device().value_or(Problem::of(
      ProblemKind::nvml_failed, formatted("NVML did not start ({}).", nvml::missing_for(start.status).text()),
      advice::read_the_driver_log));
}

std::optional<Problem> diagnose_cuda(int status) {
  if (status == cuda::success) return std::nullopt;
  if (!cuda::library().is_loaded()) {
    return Problem::of(ProblemKind::cuda_missing,
                       formatted("CUDA's library cannot be loaded: {}.", cuda::library().error()),
                       advice::install_libcuda);
  }
  if (status == cuda::stub_library) return stub(ProblemKind::cuda_stub, cuda::library());
  if (status == cuda::no_device || status == cuda::invalid_device) {
    const std::optional<std::string> visible = environment_variable("CUDA_VISIBLE_DEVICES");
    if (!visible) return std::nullopt;
    return Problem::of(ProblemKind::cuda_hides_all,
                       formatted("CUDA_VISIBLE_DEVICES=\"{}\" hides every GPU from CUDA.", *visible),
                       "Unset it, or set it to a list of GPU indices or UUIDs without repeats.");
  }
  const auto advice = [&]() -> std::string_view {
    switch (status) {
      case cuda::unknown_error: return advice::reload_after_suspend;
      case cuda::system_not_ready: return advice::start_the_fabric;
      case cuda::driver_mismatch:
      case cuda::compatibility_not_supported: return advice::match_libcuda;
      default: return advice::read_the_driver_log;
    }
  };
  return Problem::of(ProblemKind::cuda_failed, formatted("CUDA did not start: {}.", cuda::describe(status)), advice());
}

}  // namespace gpufacts
