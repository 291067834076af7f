#pragma once

#include "model/field.hpp"

// The finer settings of power, which mostly Grace and Blackwell systems have.
namespace gpufacts::rows {
using enum Unit;

inline constexpr auto base_power =
    group(Scope::gpu, "Base and peak power", detail,
          {
              {"gpu.base.current", watts, "Base power", "The base power in force; the power limit is its ceiling"},
              {"gpu.base.requested", watts, "Requested base power", "The base power set by software"},
              {"gpu.base.default", watts, "Default base power", "The base power after the driver loads"},
              {"gpu.base.min", watts, "Lowest base power", "Lowest base power that can be set"},
              {"gpu.base.max", watts, "Highest base power", "Highest base power that can be set"},
              {"edpp_multiplier", percent, "EDPp multiplier", "Scale of the limit on brief peaks of power"},
          });

inline constexpr auto module_power =
    group(Scope::gpu, "Module power", detail,
          {
              {"module.power.draw.average", watts, "Mean draw", "Mean power of GPU, CPU and memory together over 1 s",
               moving},
              {"module.power.draw.instant", watts, "Instant draw", "Latest power sample of the module", moving},
              {"module.power.limit", watts, "Requested limit", "The module's limit set by software", plain,
               "module.power.requested_limit"},
              {"module.enforced.power.limit", watts, "Limit", "The module's limit in force", plain,
               "module.power.current_limit"},
              {"module.power.default_limit", watts, "Default limit", "The module's limit after the driver loads"},
              {"module.power.min_limit", watts, "Lowest limit", "Lowest limit that the module accepts"},
              {"module.power.max_limit", watts, "Highest limit", "Highest limit that the module accepts"},
          });

inline constexpr auto power_smoothing = group(
    Scope::gpu, "Power smoothing", detail,
    {
        {"power_smoothing.enabled", yes_no, "Swings of power are smoothed"},
        {"power_smoothing.priv_level", number, "Privilege level of the smoothing settings"},
        {"power_smoothing.soc_power_smoothing_enabled", enabled, "Smoothing by state of charge"},
        {"power_smoothing.imm_ramp_down", enabled, "Power ramps down without delay"},
        {"power_smoothing.tmp_floor", watts, "Floor of the total module power"},
        {"power_smoothing.tmp_ceil", watts, "Ceiling of the total module power"},
        {"power_smoothing.min_percent_tmp_floor", percent, "Lowest floor that can be set, as a share of the ceiling"},
        {"power_smoothing.max_percent_tmp_floor", percent, "Highest floor that can be set, as a share of the ceiling"},
        {"power_smoothing.hw_lifetime_remaining_percent", percent, "Life left in the smoothing circuit", {}, moving},
        {"power_smoothing.num_preset_profiles", number, "Preset profiles"},
        {"power_smoothing.active_profile", number, "The preset profile in use"},
        {"power_smoothing.delayed_power_smoothing_supported", yes_no, "Delayed smoothing is possible"},
        {"power_smoothing.primary_power_floor", watts, "Primary floor"},
        {"power_smoothing.secondary_power_floor", watts, "Secondary floor"},
        {"power_smoothing.min_primary_floor_activation_offset", watts, "Least offset that activates the primary floor"},
        {"power_smoothing.min_primary_floor_activation_point", watts, "Least power that activates the primary floor"},
        {"power_smoothing.window_multiplier", seconds, "Step of the smoothing windows"},
        {"power_smoothing.curr_profile.percent_tmp_floor", percent, "The profile's floor, as a share of the ceiling"},
        {"power_smoothing.curr_profile.ramp_up_rate", watts_per_second, "The profile's rate of ramping up"},
        {"power_smoothing.curr_profile.ramp_down_rate", watts_per_second, "The profile's rate of ramping down"},
        {"power_smoothing.curr_profile.ramp_down_hysteresis", seconds, "The profile's delay before ramping down"},
        {"power_smoothing.curr_profile.secondary_power_floor", watts, "The profile's secondary floor"},
        {"power_smoothing.curr_profile.primary_floor_act_window_multiplier", number, "The profile's activation window"},
        {"power_smoothing.curr_profile.primary_floor_tar_window_multiplier", number, "The profile's target window"},
        {"power_smoothing.curr_profile.primary_floor_act_offset", watts, "The profile's activation offset"},
        {"power_smoothing.admin_override.percent_tmp_floor", percent, "Overriding floor, as a share of the ceiling"},
        {"power_smoothing.admin_override.ramp_up_rate", watts_per_second, "Overriding rate of ramping up"},
        {"power_smoothing.admin_override.ramp_down_rate", watts_per_second, "Overriding rate of ramping down"},
        {"power_smoothing.admin_override.ramp_down_hysteresis", seconds, "Overriding delay before ramping down"},
        {"power_smoothing.admin_override.secondary_power_floor", watts, "Overriding secondary floor"},
        {"power_smoothing.admin_override.primary_floor_act_window_multiplier", number, "Overriding activation window"},
        {"power_smoothing.admin_override.primary_floor_tar_window_multiplier", number, "Overriding target window"},
        {"power_smoothing.admin_override.primary_floor_act_offset", watts, "Overriding activation offset"},
    });

}  // namespace gpufacts::rows
