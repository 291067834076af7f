#include "metrics/metrics.hpp"

#include <cstdlib>

#include <gpufacts/machine.hpp>

#include "analysis/availability.hpp"
#include "analysis/health/rules.hpp"
#include "os/environment.hpp"

namespace gpufacts {
namespace {

using enum Exposition::Kind;

struct FieldMetric {
  GpuKey key;
  std::string_view name;
  Exposition::Kind kind = gauge;
};

// The names are a promise, so they are spelled out. The help and the unit come from the field; percent becomes a ratio.
constexpr auto fast_metrics = std::to_array<FieldMetric>({
    {"utilization.gpu", "utilization_gpu_ratio"},
    {"utilization.memory", "utilization_memory_ratio"},
    {"utilization.encoder", "utilization_encoder_ratio"},
    {"utilization.decoder", "utilization_decoder_ratio"},

    {"activity.sm", "activity_sm_ratio"},
    {"activity.occupancy", "activity_occupancy_ratio"},
    {"activity.tensor", "activity_tensor_ratio"},
    {"activity.fp32", "activity_fp32_ratio"},
    {"activity.fp64", "activity_fp64_ratio"},
    {"activity.memory", "activity_memory_ratio"},
    {"pcie.rx", "pcie_rx_bytes_per_second"},
    {"pcie.tx", "pcie_tx_bytes_per_second"},
    {"nvlink.rx", "nvlink_rx_bytes_per_second"},
    {"nvlink.tx", "nvlink_tx_bytes_per_second"},
    {"memory.total", "memory_total_bytes"},
    {"memory.used", "memory_used_bytes"},
    {"memory.free", "memory_free_bytes"},
    {"memory.reserved", "memory_reserved_bytes"},
    {"temperature.gpu", "temperature_gpu_celsius"},
    {"temperature.memory", "temperature_memory_celsius"},
    {"fan.speed", "fan_speed_ratio"},
    {"power.draw", "power_draw_watts"},
    {"enforced.power.limit", "power_limit_watts"},
    {"clocks.current.sm", "clock_sm_hertz"},
    {"clocks.current.memory", "clock_memory_hertz"},
    {"pcie.link.gen.current", "pcie_link_generation"},
    {"pcie.link.width.current", "pcie_link_lanes"},
});

constexpr auto slow_metrics = std::to_array<FieldMetric>({
    {"clocks.max.sm", "clock_sm_max_hertz"},
    {"temperature.slowdown", "temperature_slowdown_celsius"},
    {"pcie.replays", "pcie_replays_total", counter},
    {"nvlink.errors", "nvlink_errors_total", counter},
    {"nvlink.active", "nvlink_links_up"},
    {"ecc.errors.corrected.volatile.total", "ecc_corrected_errors_total", counter},
    {"ecc.errors.uncorrected.volatile.total", "ecc_uncorrected_errors_total", counter},
    {"remapped_rows.correctable", "remapped_rows_correctable_total", counter},
    {"remapped_rows.uncorrectable", "remapped_rows_uncorrectable_total", counter},
    {"remapped_rows.failure", "remapped_rows_failure"},
    {"remapped_rows.pending", "remapped_rows_pending"},
});

/// An averaged field, summed over time.
struct SumMetric {
  GpuKey key;
  std::string_view name;
  std::string_view help;
};

constexpr auto sum_metrics = std::to_array<SumMetric>({
    {"activity.sm", "activity_sm_seconds_total",
     "SM activity summed over time; its rate misses nothing between scrapes"},
    {"activity.tensor", "activity_tensor_seconds_total", "Tensor activity summed over time"},
    {"pcie.rx", "pcie_rx_bytes_total", "Traffic to the GPU, protocol overhead included"},
    {"pcie.tx", "pcie_tx_bytes_total", "Traffic from the GPU, protocol overhead included"},
});

double in_metric_units(double value, const Field& field) { return field.unit == Unit::percent ? value / 100 : value; }

// A counter that stood still for want of readings would pass for an idle GPU.
Reading<double> running_total(const Integral& sum, const std::optional<Missing>& trouble) {
  if (trouble) return *trouble;
  return sum.seconds > 0 ? Reading<double>(sum.value) : Reason::no_data;
}

template <class Add>
void add_states(const Gpu& part, const std::string& labels, Add add) {
  const Reading<Availability> now = availability_of(part);
  for (std::size_t state = 0; now && state < availability_names.size(); ++state)
    add(state == static_cast<std::size_t>(*now) ? 1.0 : 0.0,
        labels + metric_label("state", availability_names.at(state)));
}

class MetricWriter {
 public:
  MetricWriter(Exposition& out, const std::vector<LiveGpu>& gpus) : out_(out), gpus_(gpus) {
    for (const LiveGpu& live : gpus) labels_.push_back(gpu_labels(live.gpu));
  }

  /// The function gets each GPU, and a function that adds a series with more labels.
  template <class Series>
  void family(std::string_view name, Exposition::Kind kind, std::string_view help, Series series) {
    out_.begin(std::string("gpufacts_").append(name), kind, help);
    for (std::size_t i = 0; i < gpus_.size(); ++i) {
      series(gpus_[i], [&](const Reading<double>& value, std::string_view more = {}) {
        out_.add(more.empty() ? labels_[i] : all_labels_.assign(labels_[i]).append(more), value);
      });
    }
  }

  void field_family(const FieldMetric& metric) {
    const Field& field = metric.key;
    family(metric.name, metric.kind, field.help, [&](const LiveGpu& live, auto add) {
      add(metric_value(live.gpu, field).map([&](double value) { return in_metric_units(value, field); }));
    });
  }

  void sum_family(const SumMetric& metric) {
    family(metric.name, counter, metric.help, [&](const LiveGpu& live, auto add) {
      const Reading<double> total = running_total(live.sample->sums[metric.key], why_missing(live.gpu[metric.key]));
      add(total.map([&](double sum) { return in_metric_units(sum, metric.key); }));
    });
  }

  void instance_family(GpuKey key, std::string_view name, std::string_view help) {
    family(name, gauge, help, [&](const LiveGpu& live, auto add) {
      for (const Gpu& instance : live.gpu.mig)
        add(instance.number(key).map([&](double value) { return in_metric_units(value, key); }),
            instance_labels(instance));
    });
  }

 private:
  Exposition& out_;
  const std::vector<LiveGpu>& gpus_;
  std::vector<std::string> labels_;
  /// Of the series at hand, kept for its room.
  std::string all_labels_;
};

}  // namespace

std::string gpu_labels(const Gpu& gpu) {
  return metric_label("gpu", std::to_string(gpu.index())) + metric_label("uuid", gpu.text("uuid").value_or(""));
}

std::string instance_labels(const Gpu& instance) {
  return metric_label("mig", std::to_string(instance.index())) +
         metric_label("profile", instance.text("mig.profile").value_or(""));
}

Reading<double> metric_value(const Reading<Value>& reading) {
  return reading.map([](const Value& value) {
    return std::holds_alternative<bool>(value) ? (std::get<bool>(value) ? 1.0 : 0.0) : as_number(value);
  });
}

Reading<double> metric_value(const Gpu& gpu, const Field& field) {
  // Even its memory's size would count in a sum over the GPUs that work.
  if (const auto fault = gpu.fault()) return *fault;
  return metric_value(gpu.get(field));
}

Reading<double> energy_total(const LiveGpu& live) {
  return running_total(live.sample->sums.energy, live.sample->energy.trouble);
}

track::Needs metric_needs() {
  track::Needs needs{.interval_seconds = 1,
                     .fields = {"mig.profile", "mig.gpu_instance", "availability"},
                     .slow_fields = health::judged_fields(),
                     .energy = true,
                     .throttling = true,
                     .xids = true};
  for (const FieldMetric& metric : fast_metrics) needs.fields.add(metric.key);
  for (const FieldMetric& metric : slow_metrics) needs.slow_fields.add(metric.key);
  return needs;
}

std::optional<std::string> kubernetes_node() {
  const std::optional<std::string> name = environment_variable("NODE_NAME");
  return name != "" ? name : std::nullopt;
}

void write_metrics(Exposition& out, const System& system, const std::vector<LiveGpu>& gpus,
                   const std::vector<health::Check>& checks) {
  out.begin("gpufacts_build_info", gauge, "The version of gpufacts");
  out.add(metric_label("version", version()), 1.0);
  MetricWriter writer(out, gpus);
  writer.family("gpu_info", gauge, "Always 1; the labels describe the GPU", [&](const LiveGpu& live, auto add) {
    add(1.0, metric_label("name", live.gpu.text("name").value_or("")) +
                 metric_label("pci_bus_id", live.gpu.text("pci.bus_id").value_or("")) +
                 metric_label("driver_version", system.text("driver_version").value_or("")));
  });
  writer.family("gpu_up", gauge, "1 while the GPU answers; 0 if it is lost, hung or denied",
                [](const LiveGpu& live, auto add) {
                  if (!live.is_starting) add(live.gpu.fault() ? 0.0 : 1.0);
                });
  writer.family("sample_age_seconds", gauge, "Time since the GPU's last sample", [](const LiveGpu& live, auto add) {
    if (!live.is_starting) add(live.age);
  });
  for (const FieldMetric& metric : fast_metrics) writer.field_family(metric);
  for (const FieldMetric& metric : slow_metrics) writer.field_family(metric);
  writer.family("energy_joules_total", counter, "Energy of the whole board since gpufacts serve started",
                [](const LiveGpu& live, auto add) { add(energy_total(live)); });
  for (const SumMetric& metric : sum_metrics) writer.sum_family(metric);
  writer.family("throttled_seconds_total", counter, "Time throttled; reasons may overlap",
                [](const LiveGpu& live, auto add) {
                  const std::optional<Missing> trouble = why_missing(live.gpu["clocks_event_reasons.active"]);
                  add(running_total(live.sample->sums.throttled_by_power, trouble), R"(reason="power",)");
                  add(running_total(live.sample->sums.throttled_by_heat, trouble), R"(reason="thermal",)");
                });
  writer.instance_family("memory.total", "mig_memory_total_bytes", "Memory of a MIG instance");
  writer.instance_family("memory.used", "mig_memory_used_bytes", "Memory that processes hold in a MIG instance");
  writer.instance_family("activity.sm", "mig_activity_sm_ratio",
                         "Share of an instance's SMs' time in which they had work");
  writer.instance_family("activity.tensor", "mig_activity_tensor_ratio", "Tensor activity of a MIG instance");
  writer.instance_family("activity.memory", "mig_activity_memory_ratio", "Share of an instance's bandwidth in use");
  writer.family("availability", gauge, "1 for the state that the GPU is in, and 0 for the others",
                [](const LiveGpu& live, auto add) { add_states(live.gpu, "", add); });
  writer.family("stuck", gauge, "1 while the GPU's job has hung for ten minutes", [](const LiveGpu& live, auto add) {
    if (live.gpu["stuck"].has_value()) add(live.gpu.is_on("stuck") ? 1.0 : 0.0, "");
  });
  writer.family("mig_availability", gauge, "1 for the state that a MIG instance is in, and 0 for the others",
                [](const LiveGpu& live, auto add) {
                  for (const Gpu& instance : live.gpu.mig) add_states(instance, instance_labels(instance), add);
                });
  writer.family("xid_errors_total", counter, "Xid errors since gpufacts serve started",
                [](const LiveGpu& live, auto add) {
                  if (live.sample->xid_trouble) return;
                  for (const auto& [code, count] : live.sample->xid_counts)
                    add(static_cast<double>(count), metric_label("code", std::to_string(code)));
                });
  const auto status_of = [](const health::Check& check) {
    return check.verdict == health::Verdict::skip ? Reading<double>(Reason::no_data)
                                                  : static_cast<int>(check.verdict) - 1.0;
  };
  writer.family("health_status", gauge, "A passive check: 0 pass, 1 warn, 2 fail; no series where it was skipped",
                [&](const LiveGpu& live, auto add) {
                  const std::int64_t index = live.gpu.index();
                  for (const health::Check& check : checks) {
                    if (check.gpu == index) add(status_of(check), metric_label("check", check.id));
                  }
                });
  // The host's checks are of the same family, and have no GPU's labels.
  for (const health::Check& check : checks) {
    if (!check.gpu) out.add(metric_label("check", check.id), status_of(check));
  }
}

}  // namespace gpufacts
