#include "api/update.hpp"

#include "base/format.hpp"
#include "nvidia/program_cuda.hpp"

namespace gpufacts {
namespace {

constexpr FieldSet of_an_instance =
    FieldSet::with(of_instances).add({"memory.total", "memory.used", "memory.free", "memory.reserved"});

Totals totals_over(const SampleDelta& whole) {
  const Reading<Integral> throttled = whole.throttled();
  const Reading<Integral> traffic_in = whole.integral(GpuKey("pcie.rx"));
  return {.seconds = whole.seconds(),
          .energy = whole.energy(),
          .throttled_seconds = throttled.map(&Integral::value),
          .pcie_rx_bytes = traffic_in.map(&Integral::value),
          .pcie_tx_bytes = whole.integral(GpuKey("pcie.tx")).map(&Integral::value),
          .throttled_unmeasured_seconds = throttled.value_or({}).unmeasured_of(whole.seconds()),
          .pcie_unmeasured_seconds = traffic_in.value_or({}).unmeasured_of(whole.seconds())};
}

// NVML has no figures for memory that is shared with the host.
void ask_cuda_for_memory(Update& update, const track::Binding& binding) {
  const auto memory = nvidia::context_memory(binding.uuid());
  if (!memory) return;
  update.memory_free = memory->free;
  update.memory_total = memory->total;
}

}  // namespace

Reading<Value> Update::Samples::read(const Field& field) const {
  const Gpu& gpu = newest->gpu;
  if (!gpu.holds(field)) return Missing{Reason::not_read, "add it to the tracker's fields"};
  if (field.is(averaged)) return to_value(SampleDelta(*previous, *newest).mean(field));
  return of_an_instance.has(field) ? binding->read(gpu, field) : gpu.get(field);
}

Reading<Value> Update::operator[](std::string_view field) const {
  const Field& named = field_named(Scope::gpu, field);
  return samples ? samples->read(named) : Reason::not_read;
}

Reading<double> Update::number(std::string_view field) const {
  const Type type = field_named(Scope::gpu, field).type();
  if (type != Type::integer && type != Type::real) {
    throw Error(ErrorCode::bad_input, formatted("the field \"{}\" is of type {}", field, name_of(type)));
  }
  return (*this)[field].map(as_number);
}

double Update::coverage(std::string_view field) const {
  const Field& named = field_named(Scope::gpu, field);
  if (!named.is(averaged))
    throw Error(ErrorCode::bad_input, formatted("the field \"{}\" is not averaged, so it has no coverage", field));
  if (!samples) return 0;
  const SampleDelta interval(*samples->previous, *samples->newest);
  return 100 * interval.integral(named).value_or({}).coverage_of(interval.seconds());
}

Update update_from(Update::Samples samples) {
  const SampleDelta interval(*samples.previous, *samples.newest);
  const Gpu& gpu = samples.newest->gpu;
  const auto mean = [&](GpuKey key) { return interval.mean(key); };
  const auto memory = [&](GpuKey key) { return samples.binding->read(gpu, key).map(as_number); };
  Update update{.start = samples.previous->clock - samples.first->clock,
                .end = samples.newest->clock - samples.first->clock,
                .energy = interval.energy(),
                .power_mean = interval.mean_power(),
                .gpu_utilization = mean("utilization.gpu"),
                .memory_utilization = mean("utilization.memory"),
                .sm_activity = mean("activity.sm"),
                .tensor_activity = mean("activity.tensor"),
                .memory_activity = mean("activity.memory"),
                .pcie_rx = mean("pcie.rx"),
                .pcie_tx = mean("pcie.tx"),
                .throttled_seconds = interval.throttled().map(&Integral::value),
                .throttle = interval.main_throttle(),
                .sm_clock = gpu.number("clocks.current.sm"),
                .sm_clock_max = gpu.number("clocks.max.sm"),
                .power_limit = gpu.number("enforced.power.limit"),
                .temperature = gpu.number("temperature.gpu"),
                .temperature_slowdown = gpu.number("temperature.slowdown"),
                .fan = gpu.number("fan.speed"),
                .memory_free = memory("memory.free"),
                .memory_total = memory("memory.total"),
                .memory_reserved = memory("memory.reserved"),
                .total = totals_over(SampleDelta(*samples.first, *samples.newest))};
  if (!update.memory_free && is_refusal(update.memory_free.missing())) ask_cuda_for_memory(update, *samples.binding);
  update.samples = std::make_shared<const Update::Samples>(std::move(samples));
  return update;
}

}  // namespace gpufacts
