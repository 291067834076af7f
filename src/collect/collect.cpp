#include "collect/collect.hpp"

#include "base/format.hpp"
#include "catalog/derive.hpp"
#include "collect/read_gpu.hpp"
#include "collect/read_host.hpp"
#include "nvidia/cuda.hpp"
#include "nvidia/diagnosis.hpp"
#include "nvidia/read_cuda.hpp"
#include "nvidia/read_pairs.hpp"

namespace gpufacts {
namespace {

struct NvmlSystem {
  nvml::Start start;
  System system;
};

void start_nvml(const FieldSet& wanted, Shared<NvmlSystem>& result) {
  using namespace nvml;
  NvmlSystem found{start(), {}};
  if (found.start.succeeded()) {
    unsigned count = 0;
    found.start.status = call(DeviceGetCount_v2, &count);
    if (found.start.succeeded()) found.system.set("count", count);
    const auto read = [&](SystemKey key, auto ask) {
      if (wanted.has(key)) found.system.set(key, ask());
    };
    read("driver_version", [] { return get_text(SystemGetDriverVersion); });
    read("nvml_version", [] { return get_text(SystemGetNVMLVersion); });
    read("cuda_version", [] { return get(SystemGetCudaDriverVersion).map(cuda::version_text); });
    read("vgpu_driver_capability.heterogenous_multivGPU", [] {
      // A driver that hosts no vGPUs fails with an unknown error.
      const Reading<unsigned> is_capable = get(GetVgpuDriverCapabilities, 0U);
      return is_capable.is(Reason::driver_error) ? Reason::not_supported : is_capable;
    });
    read("driver_branch", []() -> Reading<std::string> {
      DriverBranch branch;
      const int status = call(SystemGetDriverBranch, &branch, branch.name.size());
      return status == success ? Reading<std::string>(text_in(branch.name)) : missing_for(status);
    });
  }
  result.update([&](NvmlSystem& shared) { shared = std::move(found); });
}

// The wanted fields, and all that joining, selecting and deriving take.
Request widened(Request request) {
  FieldSet& fields = request.fields = catalog::with_inputs(request.fields);
  if (request.selection.needs_identifiers()) fields.add({"uuid", "serial", "pci.bus_id"});
  if (request.selection.names_instances()) fields.add({"mig.profile"});
  if (fields.has_any_with(from_cuda)) fields.add({"uuid", "cuda.index", "mig.mode.current"});
  if (fields.has(PairKey("path"))) fields.add({"pci.bus_id", "nvlink.to_switches"});
  if (fields.has(GpuKey("mig.profile"))) fields.add({"mig.mode.current"});
  if (request.wants(Scope::other_device)) fields.add({"pci.bus_id"});
  return request;
}

// Without NVML, CUDA's attributes stand in for the fields that they can.
Gpu gpu_from_cuda(Gpu gpu) {
  gpu.set("index", gpu["cuda.index"]);
  gpu.set("memory.total", gpu["cuda.total_memory"]);
  gpu.set("compute_cap",
          combine(gpu.integer("cuda.compute_capability_major"), gpu.integer("cuda.compute_capability_minor"),
                  [](auto major, auto minor) { return formatted("{}.{}", major, minor); }));
  gpu.set("ecc.mode.current", gpu["cuda.ecc_enabled"]);
  const auto device_id = static_cast<std::uint32_t>(gpu.integer("cuda.gpu_pci_device_id").value_or(0));
  if (device_id != 0) gpu.set("pci.device_id", pci_id_text(device_id));
  if (gpu.is_on("cuda.integrated") || !gpu["cuda.pci_bus_id"]) return gpu;
  const auto part = [&](GpuKey key) { return static_cast<unsigned>(gpu.integer(key).value_or(0)); };
  const PciAddress address{part("cuda.pci_domain_id"), part("cuda.pci_bus_id"), part("cuda.pci_device_id")};
  gpu.set("pci.bus_id", address.text());
  gpu.set("pci.domain", address.domain);
  gpu.set("pci.bus", address.bus);
  gpu.set("pci.device", address.device);
  return gpu;
}

class Collector {
 public:
  explicit Collector(const Request& request)
      : request_(widened(request)), deadline_(deadline_in(request.timeout_seconds)) {}

  Snapshot run() && {
    if (request_.may_wake || !report_sleepers()) read_driver();
    for (Gpu& gpu : snapshot_.gpus) catalog::derive(gpu);
    if (request_.wants(Scope::other_device)) {
      snapshot_.other_devices = describe_other_cards(cards(), snapshot_.gpus, !snapshot_.gpus.empty());
    }
    return std::move(snapshot_);
  }

 private:
  const std::vector<sysfs::Card>& cards() {
    if (!cards_) cards_ = sysfs::list_cards();
    return *cards_;
  }

  // Later steps still get a moment when a hung GPU has used up the time.
  [[nodiscard]] Deadline late_deadline() const {
    return std::max(deadline_, deadline_in(std::min(request_.timeout_seconds, 0.5)));
  }

  bool report_sleepers() {
    snapshot_.gpus = describe_if_asleep(cards(), request_.fields);
    if (snapshot_.gpus.empty()) return false;
    read_host(snapshot_.system, request_.fields);
    snapshot_.system.set("count", snapshot_.gpus.size());
    snapshot_.system.set("driver_version", sysfs::kernel_module_version());
    snapshot_.system.fill(Scope::system, request_.fields, {Reason::suspended});
    add_unread_pairs({Reason::suspended});
    return true;
  }

  void read_driver() {
    if (request_.may_start_cuda && request_.fields.has_any_with(from_cuda)) start_cuda(request_.fields);
    Job<NvmlSystem> nvml("NVML", [wanted = request_.fields](auto& result) { start_nvml(wanted, result); });
    read_host(snapshot_.system, request_.fields);
    if (request_.wants(Scope::other_device)) cards();

    if (!nvml.wait(deadline_)) {
      snapshot_.problems.push_back(diagnose_silence("NVML", request_.timeout_seconds));
      snapshot_.system.fill(Scope::system, request_.fields, {Reason::timed_out});
      if (cuda_) cuda_->wait(deadline_);
      return;
    }
    const NvmlSystem found = nvml.result();
    for (const auto& entry : found.system.entries()) snapshot_.system.put(*entry.field, entry.reading);
    if (found.start.succeeded()) {
      read_through_nvml();
    } else {
      snapshot_.problems.push_back(diagnose_nvml(found.start, cards()));
      if (request_.may_start_cuda) read_through_cuda();
    }
  }

  void start_cuda(const FieldSet& wanted) {
    cuda_.emplace("CUDA", [wanted](auto& result) { read_cuda(wanted, result); });
  }

  CudaView await_cuda() {
    const bool answered = cuda_->wait(late_deadline());
    CudaView view = cuda_->result();
    if (!answered) view.problem = diagnose_silence("CUDA", request_.timeout_seconds);
    return view;
  }

  void read_through_nvml() {
    std::vector<std::pair<unsigned, Job<Gpu>>> jobs;
    for (unsigned index = 0; index < *snapshot_.system.integer("count"); ++index) {
      if (!request_.selection.may_include(index)) continue;
      const auto read = [index, request = request_](Shared<Gpu>& result) { read_gpu(index, request, result); };
      jobs.emplace_back(index, Job<Gpu>(formatted("GPU {}", index), read));
    }
    const Deadline deadline =
        std::min(deadline_, deadline_in(request_.gpu_timeout_seconds.value_or(request_.timeout_seconds)));
    for (auto& [index, job] : jobs) {
      const bool answered = job.wait(deadline);
      Gpu& gpu = snapshot_.gpus.emplace_back(job.result());
      gpu.set("index", index);
      if (!answered && !gpu.fault()) gpu.set_fault({Reason::timed_out});
      gpu.offer("state", "ok");
    }
    if (request_.wants(Scope::pair)) read_selected_pairs();
    if (cuda_) add_cuda(await_cuda());
    if (!request_.may_start_cuda) {
      CudaView unstarted;
      unstarted.absence = {Reason::not_read, "the program has not initialised CUDA"};
      add_cuda(unstarted);
    }
    for (Gpu& gpu : snapshot_.gpus) {
      explain_gaps(gpu, gpu.fault().value_or(Missing{Reason::not_supported}));
      for (Gpu& instance : gpu.mig) explain_gaps(instance, unsupported("only the whole GPU has it"));
    }
  }

  void read_selected_pairs() {
    std::vector<Gpu> selected;
    std::copy_if(snapshot_.gpus.begin(), snapshot_.gpus.end(), std::back_inserter(selected),
                 [&](const Gpu& gpu) { return request_.selection.includes(gpu); });
    snapshot_.pairs = read_pairs(selected, request_.fields, late_deadline());
  }

  void read_through_cuda() {
    if (cuda_) cuda_->wait(deadline_);
    start_cuda(FieldSet::all_but(plain));
    const CudaView view = await_cuda();
    const Missing no_nvml{Reason::no_driver, "it takes NVML"};
    for (const Gpu& device : view.devices) {
      Gpu& gpu = snapshot_.gpus.emplace_back(gpu_from_cuda(device));
      gpu.set("state", "ok");
      explain_gaps(gpu, no_nvml);
    }
    if (!view.devices.empty()) {
      add_unread_pairs(no_nvml);
      add_cuda(view);
      snapshot_.system.set("count", view.devices.size());
      snapshot_.system.set("cuda_version", view.version);
      if (snapshot_.problems.front().is(ProblemKind::nvml_missing)) {
        snapshot_.problems.front().advice = "This is what CUDA alone can tell. On an older Jetson that is normal.";
      }
    } else if (view.problem && view.problem->is(ProblemKind::cuda_stub)) {
      snapshot_.problems.push_back(*view.problem);
    }
    snapshot_.system.offer("driver_version", sysfs::kernel_module_version());
    snapshot_.system.fill(Scope::system, request_.fields, {Reason::no_driver});
  }

  void add_unread_pairs(const Missing& why) {
    for (std::size_t a = 0; a < snapshot_.gpus.size(); ++a) {
      for (std::size_t b = a + 1; b < snapshot_.gpus.size(); ++b) {
        Pair& pair = snapshot_.pairs.emplace_back();
        pair.set("a", snapshot_.gpus[a].index());
        pair.set("b", snapshot_.gpus[b].index());
        pair.fill(Scope::pair, request_.fields, why);
      }
    }
  }

  void add_cuda(const CudaView& view) {
    if (view.problem) snapshot_.problems.push_back(*view.problem);
    for (Gpu& gpu : snapshot_.gpus) view.add_to(gpu, request_.fields);
    for (Pair& pair : snapshot_.pairs) {
      view.add_to(pair, *snapshot_.gpu(*pair.integer("a")), *snapshot_.gpu(*pair.integer("b")));
    }
  }

  void explain_gaps(Gpu& gpu, const Missing& why) const {
    gpu.fill(Scope::gpu, request_.fields, why);
    if (gpu.processes.is(Reason::not_read)) gpu.processes = why;
  }

  const Request request_;
  const Deadline deadline_;
  Snapshot snapshot_;
  std::optional<std::vector<sysfs::Card>> cards_;
  std::optional<Job<CudaView>> cuda_;
};

}  // namespace

Snapshot collect(const Request& request) {
  Snapshot snapshot = Collector(request).run();
  request.selection.apply(snapshot);
  snapshot.keep_only(request.fields);
  return snapshot;
}

FieldSet fields_called(std::string_view name) {
  if (name == "processes") return FieldSet::of(Scope::process);
  const bool is_the_systems = find_field(Scope::gpu, name) == nullptr && find_field(Scope::system, name) != nullptr;
  return FieldSet().add(field_named(is_the_systems ? Scope::system : Scope::gpu, name));
}

}  // namespace gpufacts
