#include "c/tracker_json.hpp"

#include "api/update.hpp"
#include "formats/json_object.hpp"

namespace gpufacts::c {
namespace {

JsonObject with_energy(const Reading<Energy>& energy) {
  JsonObject object;
  object.add("energy", energy.map(&Energy::joules))
      .add("energy_method", energy.map([](const Energy& figure) { return to_string(figure.method); }))
      .add("energy_resolution", energy.map(&Energy::resolution))
      .add("energy_unmeasured_seconds", energy.map(&Energy::unmeasured_seconds))
      .add("energy_includes_cpu", energy.map(&Energy::includes_cpu));
  return object;
}

Json totals_json(const Totals& total) {
  return with_energy(total.energy)
      .add("seconds", total.seconds)
      .add("throttled_seconds", total.throttled_seconds)
      .add("pcie_rx_bytes", total.pcie_rx_bytes)
      .add("pcie_tx_bytes", total.pcie_tx_bytes)
      .add("throttled_unmeasured_seconds", total.throttled_unmeasured_seconds)
      .add("pcie_unmeasured_seconds", total.pcie_unmeasured_seconds)
      .with_reasons();
}

}  // namespace

Json update_json(const Update& update) {
  constexpr auto numbers = std::to_array<std::pair<std::string_view, Reading<double> Update::*>>({
      {"power_mean", &Update::power_mean},
      {"gpu_utilization", &Update::gpu_utilization},
      {"memory_utilization", &Update::memory_utilization},
      {"sm_activity", &Update::sm_activity},
      {"tensor_activity", &Update::tensor_activity},
      {"memory_activity", &Update::memory_activity},
      {"pcie_rx", &Update::pcie_rx},
      {"pcie_tx", &Update::pcie_tx},
      {"throttled_seconds", &Update::throttled_seconds},
      {"sm_clock", &Update::sm_clock},
      {"sm_clock_max", &Update::sm_clock_max},
      {"power_limit", &Update::power_limit},
      {"temperature", &Update::temperature},
      {"temperature_slowdown", &Update::temperature_slowdown},
      {"fan", &Update::fan},
      {"memory_free", &Update::memory_free},
      {"memory_total", &Update::memory_total},
      {"memory_reserved", &Update::memory_reserved},
  });
  JsonObject object = with_energy(update.energy);
  object.add("start", update.start).add("end", update.end);
  for (const auto& [name, member] : numbers) object.add(name, update.*member);
  JsonObject coverage;
  for (const Record::Entry& entry : update.samples->newest->gpu.entries()) {
    const Field& field = *entry.field;
    object.add(field.name, update.samples->read(field));
    if (field.is(averaged)) coverage.add(field.name, update.coverage(field.name));
  }
  return object.add("throttle", update.throttle.map([](Throttle reason) { return to_string(reason); }))
      .add("coverage", coverage.done())
      .add("total", totals_json(update.total))
      .with_reasons();
}

Json summary_json(const Summary& summary) {
  return with_energy(summary.energy)
      .add("count", summary.count)
      .add("seconds", summary.seconds)
      .add("energy_mean", summary.energy_mean)
      .add("energy_spread", summary.energy_spread)
      .add("power_mean", summary.power_mean)
      .add("throttled_seconds", summary.throttled_seconds)
      .add("flops_per_second", summary.flops_per_second)
      .add("mfu", summary.mfu)
      .add("throttled_unmeasured_seconds", summary.throttled_unmeasured_seconds)
      .add("items_per_second", summary.items_per_second)
      .add("energy_per_item", summary.energy_per_item)
      .add("too_short", summary.too_short)
      .add("untimed", summary.untimed)
      .add("dropped", summary.dropped)
      .with_reasons();
}

Json measurement_json(const Measurement& measurement) {
  return with_energy(measurement.energy)
      .add("start", measurement.start)
      .add("seconds", measurement.seconds)
      .add("power_mean", measurement.power_mean)
      .add("throttled_seconds", measurement.throttled_seconds)
      .add("flops_per_second", measurement.flops_per_second)
      .add("mfu", measurement.mfu)
      .add("items_per_second", measurement.items_per_second)
      .add("energy_per_item", measurement.energy_per_item)
      .add("failed", measurement.failed)
      .add("missed_before", measurement.missed_before)
      .with_reasons();
}

}  // namespace gpufacts::c
