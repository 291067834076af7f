#pragma once

#include "model/field.hpp"

// What a GPU is doing.
namespace gpufacts::rows {
using enum Unit;

inline constexpr auto availability = group(
    Scope::gpu, "Availability", moving | detail,
    {
        {"availability", text, "Availability", "free, held (taken, but without work), busy or faulty"},
        {"availability.reason", text, "Fault", "What makes it faulty"},
        {"availability.warning", text, "Warning", "A grave error in the kernel log, which a reset may have cured"},
        {"stuck", yes_no, "Stuck", "Its job has hung for ten minutes; only top and serve can tell"},
        {"claim.pid", number, "Claimed by PID", "The pick that holds it for a command"},
        {"claim.user", text, "Claimed by user", "The user of that pick", personal},
    });

inline constexpr auto load = group(
    Scope::gpu, "Load", moving,
    {
        {"pstate", text, "Performance state", "From P0, the fastest, to P15"},
        {"utilization.gpu", percent, "GPU utilisation", "Share of time in which any kernel ran, however small",
         averaged},
        {"utilization.memory", percent, "Memory utilisation", "Share of time in which memory was read or written",
         averaged},
        {"utilization.encoder", percent, "Encoder", "Share of time in which the video encoder ran", detail},
        {"utilization.decoder", percent, "Decoder", "Share of time in which the video decoder ran", detail},
        {"utilization.jpeg", percent, "JPEG decoder", "Share of time in which the JPEG decoder ran", detail},
        {"utilization.ofa", percent, "Optical flow", "Share of time in which the optical flow engine ran", detail},
        {"encoder.stats.sessionCount", number, "Encoder streams", "Video streams being encoded", detail},
        {"encoder.stats.averageFps", number, "Encoder frame rate", "Mean frames per second of those streams", detail},
        {"encoder.stats.averageLatency", seconds, "Encoder latency", "Mean latency of those streams", detail},
    });

inline constexpr auto activity =
    group(Scope::gpu, "Activity", moving | live | averaged,
          {
              {"activity.graphics", percent, "Any engine", "Share of time in which any graphics or compute work ran",
               expensive},
              {"activity.sm", percent, "SM activity", "Share of the SMs' time in which they had work"},
              {"activity.occupancy", percent, "Occupancy", "Resident warps, as a share of the most that fit"},
              {"activity.tensor", percent, "Tensor activity", "Share of cycles in which the tensor cores worked"},
              {"activity.fp16", percent, "FP16 activity", "Share of cycles in which the FP16 lanes worked"},
              {"activity.fp32", percent, "FP32 activity", "Share of cycles in which the FP32 lanes worked"},
              {"activity.fp64", percent, "FP64 activity", "Share of cycles in which the FP64 lanes worked"},
              {"activity.memory", percent, "Memory activity", "Share of the memory's bandwidth in use"},
              {"pcie.rx", bytes_per_second, "PCIe in", "Traffic to the GPU, protocol overhead included"},
              {"pcie.tx", bytes_per_second, "PCIe out", "Traffic from the GPU, protocol overhead included"},
              {"nvlink.rx", bytes_per_second, "NVLink in", "Traffic to the GPU over all its NVLinks"},
              {"nvlink.tx", bytes_per_second, "NVLink out", "Traffic from the GPU over all its NVLinks"},
          });

inline constexpr auto thermal = group(
    Scope::gpu, "Temperature", plain,
    {
        {"temperature.gpu", celsius, "GPU", "Temperature of the chip", moving},
        {"temperature.memory", celsius, "Memory", "Temperature of the memory", moving},
        {"temperature.gpu.tlimit", celsius, "Margin", "Degrees left below the highest operating temperature",
         moving | detail},
        {"temperature.slowdown", celsius, "Slowdown at", "Temperature at which the hardware slows down", detail},
        {"temperature.slowdown.tlimit", celsius, "Slowdown margin", "Margin at which the hardware slows down", detail},
        {"temperature.shutdown", celsius, "Shutdown at", "Temperature at which the GPU turns off", detail},
        {"fan.speed", percent, "Fan", "The fan's target, as a share of its rated speed", moving},
    });

inline constexpr auto power = group(
    Scope::gpu, "Power", plain,
    {
        {"power.draw", watts, "Draw", "Power of the whole board; from Ampere on, a mean over 1 s", moving},
        {"power.draw.average", watts, "Mean draw", "Mean power over 1 s", moving | detail, "gpu.power.draw.average"},
        {"power.draw.instant", watts, "Instant draw", "Latest power sample", moving | detail, "gpu.power.draw.instant"},
        {"enforced.power.limit", watts, "Limit", "The lowest of all power limits in force", plain,
         "gpu.power.current_limit"},
        {"power.limit", watts, "Requested limit", "The limit set by software", detail, "gpu.power.requested_limit"},
        {"power.default_limit", watts, "Default limit", "The limit after the driver loads", plain,
         "gpu.power.default_limit"},
        {"power.min_limit", watts, "Lowest limit", "Lowest limit that can be set", plain, "gpu.power.min_limit"},
        {"power.max_limit", watts, "Highest limit", "Highest limit that can be set", plain, "gpu.power.max_limit"},
        {"power.management", enabled, "Power management", "The driver holds power to a limit", detail},
        {"energy.total", joules, "Energy", "Energy since the driver was loaded; on GH200, the CPU's too",
         moving | detail},
    });

inline constexpr auto clocks = group(
    Scope::gpu, "Clocks", plain,
    {
        {"clocks.current.sm", hertz, "SM", "Clock of the SMs now", moving | averaged, "clocks.sm"},
        {"clocks.max.sm", hertz, "SM, highest",
         "Highest SM clock; on GeForce and workstation cards, above the rated boost"},
        {"clocks.current.memory", hertz, "Memory", "Clock of the memory now", moving, "clocks.mem"},
        {"clocks.max.memory", hertz, "Memory, highest", "Highest memory clock", plain, "clocks.max.mem"},
        {"clocks.current.graphics", hertz, "Graphics", "Graphics clock now", moving, "clocks.gr"},
        {"clocks.max.graphics", hertz, "Graphics, highest", "Highest graphics clock", detail, "clocks.max.gr"},
        {"clocks.current.video", hertz, "Video", "Clock of the video engines now", moving, "clocks.video"},
        {"clocks.applications.graphics", hertz, "Application graphics clock", {}, detail, "clocks.applications.gr"},
        {"clocks.applications.memory", hertz, "Application memory clock", {}, detail, "clocks.applications.mem"},
        {"clocks.default_applications.graphics",
         hertz,
         "Default application graphics clock",
         {},
         detail,
         "clocks.default_applications.gr"},
        {"clocks.default_applications.memory",
         hertz,
         "Default application memory clock",
         {},
         detail,
         "clocks.default_applications.mem"},
        {"throttling", text, "Held back by", "What holds the clock down, in words: none, idle, power cap and so on",
         moving},
    });

inline constexpr auto throttling = group(
    Scope::gpu, "Throttling", detail | moving,
    {
        {"clocks_event_reasons.supported",
         hex16,
         "Mask of the reasons that the GPU can report",
         {},
         plain,
         "clocks_throttle_reasons.supported"},
        {"clocks_event_reasons.active",
         hex16,
         "Mask of the reasons that hold the clock down",
         {},
         plain,
         "clocks_throttle_reasons.active"},
        {"clocks_event_reasons.gpu_idle", active, "Nothing is running", {}, plain, "clocks_throttle_reasons.gpu_idle"},
        {"clocks_event_reasons.applications_clocks_setting",
         active,
         "A clock setting caps the clock",
         {},
         plain,
         "clocks_throttle_reasons.applications_clocks_setting"},
        {"clocks_event_reasons.sw_power_cap",
         active,
         "The power limit caps the clock",
         {},
         plain,
         "clocks_throttle_reasons.sw_power_cap"},
        {"clocks_event_reasons.hw_slowdown",
         active,
         "The hardware has cut the clock by half or more",
         {},
         plain,
         "clocks_throttle_reasons.hw_slowdown"},
        {"clocks_event_reasons.hw_thermal_slowdown",
         active,
         "The hardware has cut the clock for heat",
         {},
         plain,
         "clocks_throttle_reasons.hw_thermal_slowdown"},
        {"clocks_event_reasons.hw_power_brake_slowdown",
         active,
         "The power supply has pulled the brake",
         {},
         plain,
         "clocks_throttle_reasons.hw_power_brake_slowdown"},
        {"clocks_event_reasons.sw_thermal_slowdown",
         active,
         "The driver caps the clock for heat",
         {},
         plain,
         "clocks_throttle_reasons.sw_thermal_slowdown"},
        {"clocks_event_reasons.sync_boost",
         active,
         "The clock follows a slower GPU of its group",
         {},
         plain,
         "clocks_throttle_reasons.sync_boost"},
        {"clocks_event_reasons_counters.sw_power_cap", seconds, "Time under the power cap"},
        {"clocks_event_reasons_counters.sync_boost", seconds, "Time spent following a slower GPU"},
        {"clocks_event_reasons_counters.sw_thermal_slowdown", seconds, "Time under the driver's thermal cap"},
        {"clocks_event_reasons_counters.hw_thermal_slowdown", seconds, "Time in the hardware's thermal slowdown"},
        {"clocks_event_reasons_counters.hw_power_brake_slowdown", seconds, "Time under the power brake"},
    });

}  // namespace gpufacts::rows
