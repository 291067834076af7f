#pragma once

#include <string_view>

/// What to do about a fault, where several places find the same one.
namespace gpufacts::advice {

inline constexpr std::string_view read_the_driver_log = "Look for NVRM lines in `sudo dmesg`.";
inline constexpr std::string_view look_for_xids = "Look for Xid lines in `sudo dmesg`.";
inline constexpr std::string_view reboot_after_xids = "Look for Xid lines in `sudo dmesg`, and reboot.";
inline constexpr std::string_view check_the_cooling = "Check the fans, the airflow and the room's temperature.";
inline constexpr std::string_view take_out_of_service = "Take the GPU out of service and contact the vendor.";

}  // namespace gpufacts::advice
