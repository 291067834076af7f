#pragma once

#include <string>
#include <string_view>

/// What to do about a fault, where several places find the same one.
namespace gpufacts::advice {

inline constexpr std::string_view read_the_driver_log = "Look for NVRM lines in `sudo dmesg`.";
inline constexpr std::string_view look_for_xids = "Look for Xid lines in `sudo dmesg`.";
inline constexpr std::string_view reboot_after_xids = "Look for Xid lines in `sudo dmesg`, and reboot.";
inline constexpr std::string_view reboot_after_upgrade =
    "The driver was upgraded while in use: reboot. In a container, use the host's driver library.";
inline constexpr std::string_view load_the_module =
    "Load it with `sudo modprobe nvidia`. If that fails, reinstall the driver for this kernel.";
inline constexpr std::string_view install_the_libraries =
    "Start a container with GPU access (docker run --gpus all); "
    "elsewhere install the driver's libraries (libnvidia-ml1 or libnvidia-compute).";
inline constexpr std::string_view install_the_driver =
    "Install NVIDIA's driver (Debian: nvidia-driver; Ubuntu: `sudo ubuntu-drivers install`), then reboot.";
inline constexpr std::string_view reinstall_the_driver = "Reinstall the driver for this kernel, and reboot.";
inline constexpr std::string_view sign_the_module =
    "Secure Boot loads only signed modules. Enrol the module's key with `mokutil --import`, install a signed driver, "
    "or turn Secure Boot off.";
inline constexpr std::string_view join_the_group =
    "Join the group that owns /dev/nvidia*, often video. In a container, recreate the container.";
inline constexpr std::string_view recreate_the_container =
    "A container that has lost its GPU devices does not get them back: recreate the container.";
inline constexpr std::string_view start_the_fabric = "The NVLink fabric is not ready: start nvidia-fabricmanager.";
inline constexpr std::string_view match_libcuda =
    "libcuda does not match the kernel module: reboot, or take CUDA's compat folder off the library path.";
inline constexpr std::string_view check_the_cooling = "Check the fans, the airflow and the room's temperature.";
inline constexpr std::string_view take_out_of_service = "Take the GPU out of service and contact the vendor.";
inline constexpr std::string_view reboot_and_reseat =
    "Reboot. If it happens again, have its power and seating checked.";
inline constexpr std::string_view check_the_slot =
    "Have the card reseated, and check its riser and the slot's settings.";
inline constexpr std::string_view reset_the_gpu =
    "Stop its work and any monitor such as `gpufacts serve`, then reset the GPU (nvidia-smi -r), or reboot.";
inline constexpr std::string_view reset_when_idle =
    "When convenient, stop its work and any monitor such as `gpufacts serve`, and reset the GPU (nvidia-smi -r).";
inline constexpr std::string_view reboot_and_report =
    "Look for Xid lines in `sudo dmesg`, reboot, and report it to the provider or vendor.";
inline constexpr std::string_view look_for_the_card =
    "Look for NVRM lines in `sudo dmesg`, and for the card in `lspci`.";
inline constexpr std::string_view for_a_silent_driver =
    "A GPU or its firmware may be hung: look for Xid lines in `sudo dmesg`. A slow machine may only need a longer "
    "--timeout.";
inline constexpr std::string_view for_a_silent_gpu =
    "It may be hung: look for Xid lines in `sudo dmesg`. Outside a loop, a longer --timeout may help.";
inline constexpr std::string_view for_a_lost_gpu =
    "Look for Xid lines in `sudo dmesg`, and reboot. If it happens again, check its power and seating.";
inline constexpr std::string_view install_libcuda =
    "Install the driver's libcuda1, or give the container the `compute` driver capability.";
inline constexpr std::string_view reload_after_suspend =
    "After a suspend, reload nvidia_uvm: `sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm`.";
inline constexpr std::string_view repair_the_windows_driver =
    "Look for the card in the Device Manager, and install NVIDIA's driver for it again.";

/// What stands in for one of the above on Windows. Any other advice holds there as it is.
std::string on_windows(std::string_view advice);

inline std::string free_the_card_from(const std::string& module) {
  return "The " + module + " module is bound to the card. Install NVIDIA's driver, keep " + module +
         " from loading, and reboot.";
}

}  // namespace gpufacts::advice
