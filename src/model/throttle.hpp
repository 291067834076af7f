#pragma once

#include <cstdint>
#include <string>

#include "model/snapshot.hpp"

/// The bits of the driver's mask of reasons that hold the clock down.
namespace gpufacts::throttle {

inline constexpr std::uint64_t idle = 0x1;
inline constexpr std::uint64_t clock_setting = 0x2;
inline constexpr std::uint64_t power_cap = 0x4;
inline constexpr std::uint64_t hardware_slowdown = 0x8;
inline constexpr std::uint64_t sync_boost = 0x10;
inline constexpr std::uint64_t thermal_cap = 0x20;
inline constexpr std::uint64_t thermal_slowdown = 0x40;
inline constexpr std::uint64_t power_brake = 0x80;
inline constexpr std::uint64_t display_setting = 0x100;
inline constexpr std::uint64_t board_limit = 0x200;
inline constexpr std::uint64_t reliability = 0x400;

inline constexpr std::uint64_t for_power = power_cap | power_brake;
inline constexpr std::uint64_t for_heat = thermal_cap | thermal_slowdown;
inline constexpr std::uint64_t by_hardware = hardware_slowdown | power_brake;
inline constexpr std::uint64_t alarming = by_hardware | for_heat;

struct Flag {
  std::uint64_t bit;
  GpuKey key;
};

inline constexpr std::array flags{
    Flag{idle, "clocks_event_reasons.gpu_idle"},
    Flag{clock_setting, "clocks_event_reasons.applications_clocks_setting"},
    Flag{power_cap, "clocks_event_reasons.sw_power_cap"},
    Flag{hardware_slowdown, "clocks_event_reasons.hw_slowdown"},
    Flag{sync_boost, "clocks_event_reasons.sync_boost"},
    Flag{thermal_cap, "clocks_event_reasons.sw_thermal_slowdown"},
    Flag{thermal_slowdown, "clocks_event_reasons.hw_thermal_slowdown"},
    Flag{power_brake, "clocks_event_reasons.hw_power_brake_slowdown"},
};

/// "none", "idle", or the reasons, gravest first: "thermal cap, power cap".
std::string describe(std::uint64_t mask);
/// The bit that describe() names first, or 0.
std::uint64_t gravest_of(std::uint64_t mask);

Reading<std::uint64_t> mask_of(const Gpu& gpu);
/// Whether anything but a lack of work holds the clock down.
bool is_held_back(const Gpu& gpu);

}  // namespace gpufacts::throttle
