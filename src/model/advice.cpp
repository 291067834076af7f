#include "model/advice.hpp"

#include <algorithm>
#include <array>

namespace gpufacts::advice {

std::string on_windows(std::string_view advice) {
  if (advice.empty()) return "";
  struct Counterpart {
    std::string_view on_linux;
    std::string on_windows;
  };
  const std::string log = "Look for nvlddmkm in the Event Viewer's System log";
  const std::string reinstall(repair_the_windows_driver);
  const std::string restart = "Restart Windows. If it happens again, reinstall NVIDIA's driver.";
  const auto counterparts = std::to_array<Counterpart>({
      {read_the_driver_log, log + "."},
      {look_for_xids, log + "."},
      {reboot_after_xids, log + ", and restart Windows."},
      {reboot_and_report, log + ", restart Windows, and report it to the provider or vendor."},
      {look_for_the_card, log + ", and for the card in the Device Manager."},
      {for_a_silent_driver, log + ", since a GPU may be hung. A slow machine may only need a longer --timeout."},
      {for_a_silent_gpu, log + ", since it may be hung. Outside a loop, a longer --timeout may help."},
      {for_a_lost_gpu, log + ", and restart Windows. If it happens again, check its power and seating."},
      {install_the_driver, "If the Device Manager lists an NVIDIA card, install its driver from nvidia.com."},
      {load_the_module, reinstall},
      {reinstall_the_driver, reinstall},
      {install_libcuda, reinstall},
      {match_libcuda, restart},
      {reboot_after_upgrade, restart},
      {reload_after_suspend, restart},
      {reset_the_gpu, "Stop its work, and restart Windows."},
      {reset_when_idle, "When convenient, restart Windows."},
  });
  const auto* found = std::ranges::find(counterparts, advice, &Counterpart::on_linux);
  if (found != counterparts.end()) return found->on_windows;
  std::string composed(advice);
  for (const Counterpart& part : counterparts) {
    if (const auto place = composed.find(part.on_linux); place != std::string::npos)
      composed.replace(place, part.on_linux.size(), part.on_windows);
  }
  return composed;
}

}  // namespace gpufacts::advice
