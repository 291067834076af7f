#include <cmath>
#include <set>

#include "analysis/health/xids.hpp"
#include "analysis/owners.hpp"
#include "base/format.hpp"
#include "base/grouping.hpp"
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
    {"DEV_VGPU_LICENSE_STATUS", "vgpu.licensed"},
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

/// The label sets under which one GPU or instance has its series: one for each pod or job on it, as dcgm-exporter has.
using LabelSets = std::set<std::string>;

LabelSets label_sets_of(const std::vector<const Gpu*>& parts, const std::string& labels, bool with_owners) {
  LabelSets sets;
  for (const Gpu* part : parts) {
    for (const Holding& holding : with_owners ? holdings_of(*part) : std::vector<Holding>()) {
      const Owner& owner = holding.owner;
      std::string more = owner.job.empty() ? "" : metric_label("hpc_job", owner.job);
      if (!owner.pod.empty())
        more += metric_label("pod", owner.pod) + metric_label("namespace", owner.pod_namespace) +
                metric_label("container", owner.container);
      if (!more.empty()) sets.insert(labels + more);
    }
  }
  return sets.empty() ? LabelSets{labels} : sets;
}

struct DcgmGpu {
  const LiveGpu* live;
  LabelSets labels;
  std::vector<std::pair<const Gpu*, LabelSets>> instances{};
};

DcgmGpu labelled(const LiveGpu& live, const System& system, bool with_owners) {
  const std::string labels = dcgm_labels(live.gpu, system);
  DcgmGpu gpu{&live, label_sets_of({&live.gpu}, labels, with_owners)};
  // The compute instances of one GPU instance share its readings and its id.
  Grouping<std::string, const Gpu*> by_id;
  for (const Gpu& instance : live.gpu.mig) by_id[instance.shown("mig.gpu_instance").value_or("")].push_back(&instance);
  for (const auto& [id, parts] : by_id) {
    const std::string own =
        metric_label("GPU_I_PROFILE", parts.front()->text("mig.profile").value_or("")) + metric_label("GPU_I_ID", id);
    gpu.instances.emplace_back(parts.front(), label_sets_of(parts, labels + own, with_owners));
  }
  return gpu;
}

void add_series(Exposition& out, const LabelSets& sets, const Reading<double>& value, const std::string& more = "") {
  for (const std::string& labels : sets) out.add(labels + more, value);
}

void add_field_series(Exposition& out, const DcgmMetric& metric, const DcgmGpu& gpu) {
  const bool is_memory = metric.divisor == mebibyte;
  const auto value_of = [&](const Gpu& holder) {
    return metric_value(holder, metric.key).map([&](double value) {
      return is_memory ? std::floor(value / mebibyte) : value / metric.divisor;
    });
  };
  // Dashboards add a GPU's instances up, so its own memory must not be counted beside theirs.
  if (gpu.instances.empty() || !is_memory) add_series(out, gpu.labels, value_of(gpu.live->gpu));
  for (const auto& [instance, labels] : gpu.instances) {
    if (is_memory || metric.name.starts_with("PROF_")) add_series(out, labels, value_of(*instance));
  }
}

std::optional<int> last_xid_of(const LiveGpu& live, const LiveHost& host) {
  if (!live.sample->recent_xids.empty()) return live.sample->recent_xids.back().code;
  std::optional<int> last;
  for (const EarlierFailure& failure : host.earlier_failures) {
    if (failure.xid && failure.is_of(live.gpu)) last = failure.xid;
  }
  return last;
}

}  // namespace

track::Needs dcgm_needs() {
  return {.interval_seconds = never, .fields = {"activity.graphics"}, .slow_fields = {"minor_number", "vgpu.licensed"}};
}

void write_dcgm_metrics(Exposition& out, const LiveHost& host, const std::vector<LiveGpu>& gpus, bool with_owners) {
  std::vector<DcgmGpu> all;
  for (const LiveGpu& live : gpus) all.push_back(labelled(live, host.snapshot.system, with_owners));
  for (const DcgmMetric& metric : dcgm_metrics) {
    out.begin(formatted("DCGM_FI_{}", metric.name), metric.kind, static_cast<const Field&>(metric.key).help);
    for (const DcgmGpu& gpu : all) add_field_series(out, metric, gpu);
  }
  out.begin("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", Exposition::counter, "Energy in mJ since gpufacts serve started");
  for (const DcgmGpu& gpu : all)
    add_series(out, gpu.labels, energy_total(*gpu.live).map([](double joules) { return std::round(1e3 * joules); }));
  // DCGM gives a rate, whatever the name says, and divides KiB by 1000.
  out.begin("DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL", Exposition::gauge, "NVLink traffic both ways, in 1000 KiB a second");
  for (const DcgmGpu& gpu : all) {
    const auto both_ways = combine(gpu.live->gpu.number("nvlink.rx"), gpu.live->gpu.number("nvlink.tx"), std::plus<>());
    add_series(out, gpu.labels, both_ways.map([](double bytes) { return std::floor(bytes / 1024 / 1000); }));
  }
  out.begin("DCGM_FI_DEV_XID_ERRORS", Exposition::gauge, "The last Xid error; 0 for none");
  for (const DcgmGpu& gpu : all) {
    const std::optional<int> last = last_xid_of(*gpu.live, host);
    // The last Xid stays true whatever follows, but "no error" takes a GPU that would tell of one.
    if (!last && (gpu.live->sample->xid_trouble || gpu.live->gpu.fault())) continue;
    const int code = last.value_or(0);
    add_series(out, gpu.labels, 1.0 * code,
               metric_label("err_code", std::to_string(code)) +
                   metric_label("err_msg", code == 0 ? "No Error" : health::meaning_of_xid(code)));
  }
}

}  // namespace gpufacts
