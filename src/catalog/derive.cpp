#include "catalog/derive.hpp"

#include "catalog/memory.hpp"
#include "catalog/rates.hpp"
#include "model/plausible.hpp"
#include "model/throttle.hpp"

namespace gpufacts::catalog {
namespace {

constexpr std::array<GpuKey, 4> memory_sizes{"memory.total", "memory.used", "memory.free", "memory.reserved"};

// A clock, count or width of zero is a driver's way of not knowing.
Reading<double> positive(const Gpu& gpu, GpuKey key) {
  const Reading<double> number = gpu.number(key);
  return number && *number <= 0 ? Reason::not_supported : number;
}

Missing why_no_chip(const Gpu& gpu, const Product& product) {
  const auto& id = gpu["pci.device_id"];
  return id || product.capability ? Missing{Reason::not_in_catalogue} : id.missing();
}

void derive_identity(Gpu& gpu, const Product& product) {
  gpu.offer("compute_cap", product.capability.map(&Capability::text));
  gpu.set("sm.target", product.capability.map(&Capability::target));
  const Missing unknown = why_no_chip(gpu, product);
  gpu.set("chip", unknown);
  gpu.set("process_node", unknown);
  if (product.chip != nullptr) {
    gpu.set("chip", product.chip->name);
    gpu.set("architecture", product.chip->architecture());
    if (product.chip->process_nm != 0) gpu.set("process_node", product.chip->process_nm);
  } else if (const auto architecture = product.capability ? architecture_of(*product.capability) : std::nullopt) {
    gpu.set("architecture", *architecture);
  }
  gpu.offer("architecture", unknown);
}

void derive_sharing(Gpu& gpu, const Product& product) {
  gpu.set("memory.shared", product.chip != nullptr ? product.chip->is_integrated() : gpu.flag("cuda.integrated"));
  if (!gpu.is_on("memory.shared")) return;
  for (const GpuKey key : memory_sizes) {
    if (gpu[key].is(Reason::not_supported)) gpu.set(key, unsupported("memory is shared with the host"));
  }
  // GB10 answers Gen1 x1 for a link that carries none of its traffic.
  for (const Field& field : field_table) {
    if (field.name.starts_with("pcie.") && gpu.holds(field))
      gpu.put(field, unsupported("the GPU is not on a PCIe link"));
  }
}

void explain_mig_gaps(Gpu& gpu) {
  if (!gpu.is_on("mig.mode.current")) return;
  for (const Field& field : field_table) {
    const bool lost_to_mig = field.name.starts_with("utilization.") || field.name == "cores.cuda";
    if (lost_to_mig && gpu.get(field).is(Reason::not_supported)) gpu.put(field, unsupported("MIG is on"));
  }
}

Reading<double> rate(const Reading<Rates>& rates, int Rates::*column) {
  return rates.map([&](const Rates& row) -> Reading<double> {
    if (row.*column == Rates::unknown) return Reason::not_in_catalogue;
    return row.*column;
  });
}

void derive_cores(Gpu& gpu, const Reading<Rates>& rates) {
  const Reading<double> lanes = rate(rates, &Rates::fp32_lanes);
  const Reading<double> counted_cores = positive(gpu, "cores.cuda");
  const Reading<double> sms = either(either(positive(gpu, "cuda.multiprocessor_count"), positive(gpu, "sm.count")),
                                     combine(counted_cores, lanes, std::divides<>()));
  gpu.set("sm.count", sms);
  gpu.set("cores.per_sm", lanes);
  gpu.set("cores.cuda", either(combine(lanes, sms, std::multiplies<>()), counted_cores));
  const Reading<double> tensor_cores = rate(rates, &Rates::tensor_cores);
  gpu.set("cores.tensor", tensor_cores == 0.0 ? tensor_cores : combine(tensor_cores, sms, std::multiplies<>()));
  gpu.set("cache.l2", gpu["cuda.l2_cache_size"]);
}

void derive_peaks(Gpu& gpu, const Product& product, const Reading<Rates>& rates) {
  // On GeForce and workstation cards, NVML's highest clock is far above the rated one.
  Reading<double> clock = positive(gpu, "cuda.clock_rate");
  if (product.is_data_centre()) clock = either(clock, positive(gpu, "clocks.max.sm"));
  const Reading<double> derated = rate(rates, &Rates::tensor_cores).map([&](double cores) -> Reading<double> {
    if (cores == 0) return unsupported("no tensor cores");
    return combine(product.capability, clock, tensor_clock);
  });
  const auto peak = [&](int Rates::*column, double operations, const Reading<double>& hertz) {
    return rate(rates, column).map([&](double per_sm) -> Reading<double> {
      if (per_sm == 0) return Reason::not_supported;
      return combine(gpu.number("sm.count"), hertz,
                     [&](double sms, double at) { return operations * per_sm * sms * at; });
    });
  };
  gpu.set("peak.clock", clock);
  gpu.set("peak.fp32", peak(&Rates::fp32_lanes, 2, clock));
  gpu.set("peak.fp64", peak(&Rates::fp64_lanes, 2, clock));
  gpu.set("peak.tensor.clock", derated);
  gpu.set("peak.tensor.fp16", peak(&Rates::fp16, 1, derated));
  gpu.set("peak.tensor.bf16", peak(&Rates::bf16, 1, derated));
  gpu.set("peak.tensor.tf32", peak(&Rates::tf32, 1, derated));
  gpu.set("peak.tensor.fp8", peak(&Rates::fp8, 1, derated));
  gpu.set("peak.tensor.int8", peak(&Rates::int8, 1, derated));
  gpu.set("peak.tensor.fp4", peak(&Rates::fp4, 1, derated));
  gpu.set("peak.tensor.fp64", peak(&Rates::tensor_fp64, 1, clock));
}

void derive_memory(Gpu& gpu, const Product& product) {
  const Reading<double> clock = either(positive(gpu, "clocks.max.memory"), positive(gpu, "cuda.memory_clock_rate"));
  const Reading<double> bus = either(positive(gpu, "cuda.global_memory_bus_width"), positive(gpu, "memory.bus_width"));
  gpu.set("memory.bus_width", bus);
  gpu.set("memory.type", product.chip != nullptr ? memory_type(product, clock) : why_no_chip(gpu, product));
  gpu.set("peak.bandwidth", memory_bandwidth(product, clock, bus));
}

Reading<double> held_by_processes(const Gpu& gpu) {
  Reading<double> total = gpu.processes.map([](const std::vector<Process>& processes) {
    Reading<double> sum = 0.0;
    for (const Process& process : processes) sum = combine(sum, process.number("used_memory"), std::plus<>());
    return sum;
  });
  for (const Gpu& instance : gpu.mig) total = combine(total, held_by_processes(instance), std::plus<>());
  return total;
}

// The two are read a moment apart, so the processes can seem to hold more than is used.
void derive_unattributed_memory(Gpu& gpu) {
  gpu.set("memory.unattributed", combine(gpu.number("memory.used"), held_by_processes(gpu),
                                         [](double used, double held) { return std::max(0.0, used - held); }));
}

void withhold_peaks_of_a_share(Gpu& gpu) {
  if (gpu.text("virtualization_mode") != std::string("VGPU")) return;
  for (const Field& field : field_table) {
    if (field.name.starts_with("peak.")) gpu.put(field, unsupported("a vGPU has only a share of the card"));
  }
}

}  // namespace

FieldSet with_inputs(const FieldSet& wanted) {
  FieldSet all = wanted;
  // Each step may call for fields that a later step explains.
  const auto need = [&](const FieldSet& results, const FieldSet& inputs) {
    if (all.overlaps(results)) all.add(inputs);
  };
  need(FieldSet::starting_with("peak."), {"sm.count", "cuda.clock_rate", "clocks.max.sm", "virtualization_mode"});
  need({"peak.bandwidth"}, {"memory.bus_width", "memory.type", "cuda.memory_clock_rate"});
  need({"memory.bus_width"}, {"cuda.global_memory_bus_width"});
  need({"memory.type"}, {"clocks.max.memory", "name", "brand", "chip"});
  need({"sm.count", "cores.cuda", "cores.tensor"}, {"cuda.multiprocessor_count", "cores.cuda", "cores.per_sm"});
  need({"cores.per_sm"}, {"name", "brand", "chip"});
  need({"memory.unattributed"}, FieldSet{"memory.used"}.add<Scope::process>({"pid", "used_memory"}));
  need({"memory.used", "memory.free", "memory.reserved"}, {"memory.total"});
  need({"cache.l2"}, {"cuda.l2_cache_size"});
  need({"chip", "architecture", "process_node", "sm.target", "memory.shared"}, {"pci.device_id", "compute_cap"});
  need(FieldSet::starting_with("pcie."), {"pci.device_id"});
  need(FieldSet::starting_with("clocks_event_reasons."),
       {"clocks_event_reasons.active", "clocks_event_reasons.supported"});
  need({"throttling"}, {"clocks_event_reasons.active"});
  return all;
}

void derive_throttling(Gpu& gpu) {
  const Reading<std::uint64_t> mask = throttle::mask_of(gpu);
  gpu.set("throttling", mask.map(throttle::describe));
  const auto supported = static_cast<std::uint64_t>(gpu.integer("clocks_event_reasons.supported").value_or(-1));
  for (const throttle::Flag& flag : throttle::flags) {
    gpu.offer(flag.key, mask.map([&](std::uint64_t bits) -> Reading<bool> {
      if (((supported | bits) & flag.bit) == 0) return Reason::not_supported;
      return (bits & flag.bit) != 0;
    }));
  }
}

void derive(Gpu& gpu) {
  withdraw_implausible_readings(gpu);
  const Product product = Product::of(gpu);
  const Reading<Rates> rates = rates_of(product);
  derive_identity(gpu, product);
  derive_sharing(gpu, product);
  explain_mig_gaps(gpu);
  derive_cores(gpu, rates);
  derive_peaks(gpu, product, rates);
  derive_memory(gpu, product);
  derive_unattributed_memory(gpu);
  withhold_peaks_of_a_share(gpu);
  derive_throttling(gpu);

  for (Gpu& instance : gpu.mig) {
    for (const GpuKey key : std::array<GpuKey, 7>{"brand", "compute_cap", "architecture", "pci.bus_id", "pci.device_id",
                                                  "virtualization_mode", "clocks.max.sm"}) {
      instance.offer(key, gpu[key]);
    }
    derive(instance);
    instance.offer("memory.type", gpu["memory.type"]);
  }
}

}  // namespace gpufacts::catalog
