#include "model/plausible.hpp"

#include <algorithm>
#include <limits>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

constexpr double no_limit = std::numeric_limits<double>::max();
constexpr double most_watts = 20e3;
constexpr double a_century = 100 * 365.25 * 86400;
constexpr double most_joules = most_watts * a_century;
/// Real spikes pass the limit by a third or so; a broken sensor passes it several times over.
constexpr double most_times_the_power_limit = 2;

struct Range {
  Unit unit;
  std::string_view name_part;  ///< The row holds for the fields whose name has this in it.
  double lowest;
  double highest;
  /// A reading that is too high by no more than this counts as the highest.
  double overshoot = 0;
};

// The first row that fits wins. Limits that physics does not set are several times those of any hardware so far.
constexpr auto physical_ranges = std::to_array<Range>({
    // GPM divides one counter by another, and the two are not read at the same instant.
    {Unit::percent, "activity.", 0, 100, 5},
    // A fan may run above its rated speed, and a process on many cores.
    {Unit::percent, "fan.", 0, 200},
    {Unit::percent, "utilization.cpu", 0, no_limit},
    {Unit::percent, "edpp_", 0, 1000},
    {Unit::percent, "", 0, 100},
    {Unit::celsius, ".tlimit", -150, 250},
    // Overclockers cool with liquid nitrogen.
    {Unit::celsius, "", -200, 150},
    {Unit::watts, "", 0, most_watts},
    {Unit::joules, "", 0, most_joules},
    {Unit::hertz, "memory", 0, 60e9},
    {Unit::hertz, "", 0, 10e9},
    {Unit::bytes, "memory", 0, 0x1p48},
    {Unit::bytes_per_second, "pcie.", 0, 1e12},
    {Unit::bytes_per_second, "nvlink.", 0, 20e12},
    {Unit::bits, "", 0, 0x1p15},
    {Unit::seconds, "encoder.", 0, 3600},
    {Unit::seconds, "clocks_event_reasons_counters.", 0, a_century},
    {Unit::seconds, "bbx.", 0, a_century},
    {Unit::number, "pcie.link.gen.", 0, 15},
    {Unit::number, "pcie.link.width.", 0, 32},
    {Unit::number, "cores.cuda", 0, 1e7},
    {Unit::number, "encoder.", 0, 1e6},
    // Counts of errors have no upper limit, since a reason must never hide a storm of them.
    {Unit::number, "errors", 0, no_limit},
    {Unit::number, "pcie.replays", 0, no_limit},
    {Unit::number, "remapped_rows.", 0, no_limit},
    {Unit::number, "retired_pages.", 0, no_limit},
});

/// Null for a field without one.
const Range* range_of(const Field& field) {
  static const auto ranges = [] {
    std::array<const Range*, field_table.size()> all{};
    std::ranges::transform(field_table, all.begin(), [](const Field& one) {
      const auto* row = std::ranges::find_if(physical_ranges, [&](const Range& range) {
        return range.unit == one.unit && contains(one.name, range.name_part);
      });
      return row != physical_ranges.end() ? row : nullptr;
    });
    return all;
  }();
  return ranges.at(static_cast<std::size_t>(&field - field_table.data()));
}

/// A board may draw far more than a limit that was set low, so that alone says nothing where the highest was not read.
Reading<double> highest_power_limit(const Gpu& gpu) {
  if (gpu["power.max_limit"].is(Reason::not_read)) return Reason::not_read;
  return std::max(gpu.number("power.max_limit").value_or(0), gpu.number("enforced.power.limit").value_or(0));
}

}  // namespace

bool has_a_range(const Field& field) { return range_of(field) != nullptr; }

Reading<double> plausible(const Field& field, double number) {
  const Range* range = range_of(field);
  if (range == nullptr) return number;
  if (number >= range->lowest && number <= range->highest + range->overshoot) return std::min(number, range->highest);
  // Without the number, so that a history stores one reason for a sensor that keeps on giving garbage.
  if (number < range->lowest) return Missing{Reason::implausible, "below " + display_number(range->lowest, field.unit)};
  return Missing{Reason::implausible, "above " + display_number(range->highest, field.unit)};
}

Reading<double> plausible_power(double watts, const Reading<double>& highest_limit) {
  if (highest_limit.value_or(0) > 0 && watts > most_times_the_power_limit * *highest_limit)
    return Missing{Reason::implausible, formatted("{:.0f} W on a {:.0f} W board", watts, *highest_limit)};
  return plausible(GpuKey("power.draw"), watts);
}

void withdraw_implausible_readings(Gpu& gpu) {
  for (const GpuKey key : std::to_array<GpuKey>({"power.draw", "power.draw.average", "power.draw.instant"})) {
    if (gpu[key]) gpu.set(key, plausible_power(*gpu.number(key), highest_power_limit(gpu)));
  }
  const double total = gpu.number("memory.total").value_or(0);
  for (const GpuKey key : std::to_array<GpuKey>({"memory.used", "memory.free", "memory.reserved"})) {
    if (total > 0 && gpu.number(key).value_or(0) > total)
      gpu.set(key, Missing{Reason::implausible, "above the total of " + size_text(total)});
  }
  std::ranges::for_each(gpu.mig, withdraw_implausible_readings);
}

}  // namespace gpufacts
