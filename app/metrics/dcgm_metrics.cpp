#include <algorithm>
#include <cmath>

#include "analysis/health/xids.hpp"
#include "base/format.hpp"
#include "metrics/metrics.hpp"

namespace gpufacts {
namespace {

struct DcgmMetric {
  std::string_view name;
  GpuKey key;
  double divisor = 1;
  Exposition::Kind kind = Exposition::gauge;
};

constexpr auto dcgm_metrics = std::to_array<DcgmMetric>({
    {"DEV_SM_CLOCK", "clocks.current.sm", 1e6},
    {"DEV_MEM_CLOCK", "clocks.current.memory", 1e6},
    {"DEV_GPU_TEMP", "temperature.gpu"},
    {"DEV_MEMORY_TEMP", "temperature.memory"},
    {"DEV_POWER_USAGE", "power.draw"},
    {"DEV_GPU_UTIL", "utilization.gpu"},
    {"DEV_MEM_COPY_UTIL", "utilization.memory"},
    {"DEV_ENC_UTIL", "utilization.encoder"},
    {"DEV_DEC_UTIL", "utilization.decoder"},
    {"DEV_FB_FREE", "memory.free", mebibyte},
    {"DEV_FB_USED", "memory.used", mebibyte},
    {"DEV_FB_RESERVED", "memory.reserved", mebibyte},
    {"DEV_PCIE_REPLAY_COUNTER", "pcie.replays", 1, Exposition::counter},
    {"DEV_CORRECTABLE_REMAPPED_ROWS", "remapped_rows.correctable", 1, Exposition::counter},
    {"DEV_UNCORRECTABLE_REMAPPED_ROWS", "remapped_rows.uncorrectable", 1, Exposition::counter},
    {"DEV_ROW_REMAP_FAILURE", "remapped_rows.failure"},
    {"PROF_GR_ENGINE_ACTIVE", "activity.graphics", 100},
    {"PROF_SM_ACTIVE", "activity.sm", 100},
    {"PROF_SM_OCCUPANCY", "activity.occupancy", 100},
    {"PROF_PIPE_TENSOR_ACTIVE", "activity.tensor", 100},
    {"PROF_DRAM_ACTIVE", "activity.memory", 100},
    {"PROF_PCIE_TX_BYTES", "pcie.tx"},
    {"PROF_PCIE_RX_BYTES", "pcie.rx"},
});

std::string dcgm_labels(const Gpu& gpu, const System& system) {
  const std::string host = system.text("host.name").value_or("");
  const std::string device =
      gpu.shown("minor_number").map([](const std::string& number) { return "nvidia" + number; }).value_or("");
  return metric_label("gpu", std::to_string(gpu.index())) + metric_label("UUID", gpu.text("uuid").value_or("")) +
         metric_label("pci_bus_id", gpu.text("pci.bus_id").value_or("")) + metric_label("device", device) +
         metric_label("modelName", gpu.text("name").value_or("")) + metric_label("Hostname", host) +
         metric_label("hostname", host) +
         metric_label("DCGM_FI_DRIVER_VERSION", system.text("driver_version").value_or(""));
}

void add_dcgm_series(Exposition& out, const DcgmMetric& metric, const Gpu& gpu, const std::string& labels) {
  const auto value_of = [&](const Gpu& holder) {
    return metric_value(holder[metric.key]).map([&](double value) {
      return metric.divisor == mebibyte ? std::floor(value / mebibyte) : value / metric.divisor;
    });
  };
  // Dashboards add a GPU's instances up, so its own memory must not be counted beside theirs.
  if (gpu.mig.empty() || metric.divisor != mebibyte) return out.add(labels, value_of(gpu));
  for (const Gpu& instance : gpu.mig) {
    // The compute instances of one GPU instance share its memory and its id.
    const bool is_repeat = std::any_of(gpu.mig.data(), &instance, [&](const Gpu& before) {
      return before["mig.gpu_instance"] == instance["mig.gpu_instance"];
    });
    if (is_repeat) continue;
    out.add(labels + metric_label("GPU_I_PROFILE", instance.text("mig.profile").value_or("")) +
                metric_label("GPU_I_ID", instance.shown("mig.gpu_instance").value_or("")),
            value_of(instance));
  }
}

}  // namespace

void write_dcgm_metrics(Exposition& out, const System& system, const std::vector<LiveGpu>& gpus) {
  std::vector<std::string> labels;
  for (const LiveGpu& live : gpus) labels.push_back(dcgm_labels(live.gpu, system));
  for (const DcgmMetric& metric : dcgm_metrics) {
    out.begin(formatted("DCGM_FI_{}", metric.name), metric.kind, static_cast<const Field&>(metric.key).help);
    for (std::size_t i = 0; i < gpus.size(); ++i) add_dcgm_series(out, metric, gpus[i].gpu, labels[i]);
  }
  out.begin("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", Exposition::counter, "Energy in mJ since gpufacts began to serve");
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    out.add(labels[i], energy_total(gpus[i]).map([](double joules) { return std::round(1e3 * joules); }));
  }
  out.begin("DCGM_FI_DEV_XID_ERRORS", Exposition::gauge, "The last Xid error; 0 for none");
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    const Sample& sample = *gpus[i].sample;
    // The last Xid stays true whatever follows, but "no error" takes a GPU that would tell of one.
    if (sample.recent_xids.empty() && (sample.xid_trouble || gpus[i].gpu.fault())) continue;
    const int code = sample.recent_xids.empty() ? 0 : sample.recent_xids.back().code;
    out.add(labels[i] + metric_label("err_code", std::to_string(code)) +
                metric_label("err_msg", code == 0 ? "No Error" : health::meaning_of_xid(code)),
            1.0 * code);
  }
}

}  // namespace gpufacts
