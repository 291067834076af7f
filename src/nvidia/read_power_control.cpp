#include <span>

#include "nvidia/nvml_queries.hpp"
#include "nvidia/probe.hpp"

namespace gpufacts {
namespace {
using namespace nvml;

// Both are in the order of their field ids.
constexpr auto smoothing_fields = std::to_array<GpuKey>({
    "power_smoothing.enabled",
    "power_smoothing.priv_level",
    "power_smoothing.imm_ramp_down",
    "power_smoothing.tmp_ceil",
    "power_smoothing.tmp_floor",
    "power_smoothing.max_percent_tmp_floor",
    "power_smoothing.min_percent_tmp_floor",
    "power_smoothing.hw_lifetime_remaining_percent",
    "power_smoothing.num_preset_profiles",
    "power_smoothing.curr_profile.percent_tmp_floor",
    "power_smoothing.curr_profile.ramp_up_rate",
    "power_smoothing.curr_profile.ramp_down_rate",
    "power_smoothing.curr_profile.ramp_down_hysteresis",
    "power_smoothing.active_profile",
    "power_smoothing.admin_override.percent_tmp_floor",
    "power_smoothing.admin_override.ramp_up_rate",
    "power_smoothing.admin_override.ramp_down_rate",
    "power_smoothing.admin_override.ramp_down_hysteresis",
});
static_assert(smoothing_fields.size() == last_smoothing_field - first_smoothing_field + 1);

constexpr auto delayed_smoothing_fields = std::to_array<GpuKey>({
    "power_smoothing.primary_power_floor",
    "power_smoothing.secondary_power_floor",
    "power_smoothing.min_primary_floor_activation_offset",
    "power_smoothing.min_primary_floor_activation_point",
    "power_smoothing.window_multiplier",
    "power_smoothing.delayed_power_smoothing_supported",
    "power_smoothing.curr_profile.secondary_power_floor",
    "power_smoothing.curr_profile.primary_floor_act_window_multiplier",
    "power_smoothing.curr_profile.primary_floor_tar_window_multiplier",
    "power_smoothing.curr_profile.primary_floor_act_offset",
    "power_smoothing.admin_override.secondary_power_floor",
    "power_smoothing.admin_override.primary_floor_act_window_multiplier",
    "power_smoothing.admin_override.primary_floor_tar_window_multiplier",
    "power_smoothing.admin_override.primary_floor_act_offset",
});

// The driver gives watts and percent as they are, but rates in mW/s and times in ms.
Reading<Value> smoothing_value(double raw, const Field& field) {
  if (raw == override_not_set) return Missing{Reason::no_data, "no override is set"};
  if (field.type() == Type::flag) return Value(raw != 0);
  return Value(field.unit == Unit::watts_per_second || field.unit == Unit::seconds ? from_milli(raw) : raw);
}

void read_smoothing(Probe& p, std::span<const GpuKey> fields, FieldId first_id) {
  for (unsigned place = 0; place < fields.size(); ++place) {
    const Field& field = fields[place];
    p.read_field(field, p.query(get_smoothing_field, static_cast<FieldId>(first_id + place)),
                 [&](double raw) { return smoothing_value(raw, field); });
  }
}

// An older driver may answer for the whole GPU when it is asked about a scope that it does not know.
Reading<double> base_power(Handle device, FieldId limit) {
  constexpr int first_driver_with_it = 610;
  if (!driver_is_at_least(first_driver_with_it)) return Reason::driver_too_old;
  return get_field(device, limit, base_scope).map(from_milli);
}

void read_base_power(Probe& p) {
  p.read("gpu.base.current", p.query(base_power, power_current_limit));
  p.read("gpu.base.requested", p.query(base_power, power_requested_limit));
  p.read("gpu.base.default", p.query(base_power, power_default_limit));
  p.read("gpu.base.min", p.query(base_power, power_min_limit));
  p.read("gpu.base.max", p.query(base_power, power_max_limit));
}

void read_module_power(Probe& p) {
  p.read("module.power.draw.average", p.field(power_average, module_scope), from_milli);
  p.read("module.power.draw.instant", p.field(power_instant, module_scope), from_milli);
  p.read("module.power.limit", p.field(power_requested_limit, module_scope), from_milli);
  p.read("module.enforced.power.limit", p.field(power_current_limit, module_scope), from_milli);
  p.read("module.power.default_limit", p.field(power_default_limit, module_scope), from_milli);
  p.read("module.power.min_limit", p.field(power_min_limit, module_scope), from_milli);
  p.read("module.power.max_limit", p.field(power_max_limit, module_scope), from_milli);
}

}  // namespace

void read_power_control(Probe& p) {
  read_base_power(p);
  read_module_power(p);
  p.read("edpp_multiplier", p.field(edpp_multiplier));
  read_smoothing(p, smoothing_fields, first_smoothing_field);
  read_smoothing(p, delayed_smoothing_fields, first_delayed_smoothing_field);
  p.read("power_smoothing.soc_power_smoothing_enabled", p.field(smoothing_by_charge),
         [](double flag) { return flag != 0; });
}

}  // namespace gpufacts
