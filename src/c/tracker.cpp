#include <algorithm>
#include <gpufacts/tracker.hpp>

#include "api/update.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "c/boundary.hpp"
#include "formats/json_object.hpp"
#include "nvidia/program_cuda.hpp"

// NOLINTBEGIN(readability-identifier-naming)
struct gpufacts_tracker {
  gpufacts::Tracker tracker;
};

struct gpufacts_region {
  gpufacts::Region region;
};
// NOLINTEND(readability-identifier-naming)

namespace gpufacts::c {
namespace {

Tracker& tracker_in(gpufacts_tracker* handle) { return needed(handle, "the tracker")->tracker; }

Precision precision_named(std::string_view name) {
  constexpr auto names = std::to_array<std::string_view>({"fp32", "fp64", "tensor.fp16", "tensor.bf16", "tensor.tf32",
                                                          "tensor.fp8", "tensor.int8", "tensor.fp4", "tensor.fp64"});
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found != names.end()) return static_cast<Precision>(found - names.begin());
  throw Error(ErrorCode::bad_input,
              formatted("no precision is named \"{}\"; there are {}", name, join({names.begin(), names.end()}, ", ")));
}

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
      .with_reasons();
}

}  // namespace

extern "C" {

int gpufacts_current_cuda_device() {
  int ordinal = -1;
  guarded([&] { ordinal = nvidia::current_cuda_device().value_or(-1); });
  return ordinal;
}

gpufacts_status gpufacts_tracker_open(const char* gpu, double interval_seconds, double timeout_seconds,
                                      gpufacts_tracker** tracker) {
  return create(tracker, [&] {
    TrackerOptions options;
    if (interval_seconds != 0) options.interval_seconds = interval_seconds;
    if (timeout_seconds != 0) options.timeout_seconds = timeout_seconds;
    if (gpu == nullptr) return Tracker(options);
    const std::string_view id = gpu;
    if (!id.starts_with("cuda:")) return Tracker(id, options);
    const std::int64_t ordinal = parse_integer(id.substr(5)).value_or(-1);
    if (ordinal < 0 || ordinal > 9999) throw Error(ErrorCode::bad_input, formatted("\"{}\" names no CUDA device", id));
    return Tracker(CudaDevice{static_cast<int>(ordinal)}, options);
  });
}

void gpufacts_tracker_close(gpufacts_tracker* tracker) { delete tracker; }

gpufacts_status gpufacts_tracker_gpu(gpufacts_tracker* tracker, gpufacts_result** result) {
  return create(result, [&] {
    const Tracker& ours = tracker_in(tracker);
    return JsonObject()
        .add("index", ours.index())
        .add("name", ours.name())
        .add("memory_reserved", ours.reserved_memory())
        .with_reasons();
  });
}

gpufacts_status gpufacts_tracker_add_fields(gpufacts_tracker* tracker, const char* fields) {
  return guarded([&] {
    std::vector<std::string> names;
    for (const std::string_view name : split(needed(fields, "the list of fields"), ',')) names.emplace_back(trim(name));
    tracker_in(tracker).add_fields(names);
  });
}

gpufacts_status gpufacts_tracker_update(gpufacts_tracker* tracker, gpufacts_result** result) {
  return create(result, [&] { return update_json(tracker_in(tracker).update()); });
}

gpufacts_status gpufacts_tracker_summary(gpufacts_tracker* tracker, const char* name, gpufacts_result** result) {
  return create(result, [&] { return summary_json(tracker_in(tracker).summary(needed(name, "the name"))); });
}

gpufacts_status gpufacts_tracker_pin_thread(gpufacts_tracker* tracker) {
  return guarded([&] {
    if (const auto cpus = tracker_in(tracker).pin_calling_thread(); !cpus) throw NoValue{cpus.missing().text()};
  });
}

gpufacts_status gpufacts_region_begin(gpufacts_tracker* tracker, const char* name, double flops, const char* precision,
                                      gpufacts_region** region) {
  return create(region, [&] {
    return tracker_in(tracker).region(needed(name, "the name"),
                                      {flops, precision != nullptr ? precision_named(precision) : Work().precision});
  });
}

void gpufacts_region_end(gpufacts_region* region) { delete region; }

}  // extern "C"

}  // namespace gpufacts::c
