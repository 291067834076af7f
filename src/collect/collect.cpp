#include "collect/collect.hpp"

#include "analysis/availability.hpp"
#include "analysis/health/driver_start.hpp"
#include "base/format.hpp"
#include "collect/gpu_reader.hpp"
#include "collect/log_events.hpp"
#include "collect/own_advice.hpp"
#include "collect/process_lookup.hpp"
#include "collect/read_host.hpp"
#include "collect/read_node.hpp"
#include "nvidia/driver.hpp"
#include "nvidia/read_cuda.hpp"
#include "nvidia/read_pairs.hpp"
#include "os/threads.hpp"
#include "os/worker.hpp"

namespace gpufacts {
namespace {

/// Later steps still get this long when a hung GPU has used up the time.
constexpr double last_chance_seconds = 0.5;
/// Users and /proc have a time of their own, after the GPUs'.
constexpr double longest_lookup_seconds = 5;
/// A slowdown that lasts this long is no flicker.
constexpr double seconds_between_looks = 0.3;
/// The driver's utilisation covers up to a second, so after so many looks it is not that of a job which has ended.
constexpr int most_further_looks = 4;

Problem diagnose_silence(std::string_view library, double seconds) {
  return Problem::of(ProblemKind::driver_hung, formatted("{} did not answer within {:g} s.", library, seconds),
                     advice::for_a_silent_driver);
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
      : request_(widened(request)), deadline_(steady_seconds() + request.timeout_seconds) {}

  Snapshot run() && {
    if (request_.may_wake || !report_sleepers()) read_node_and_driver();
    ProcessLookup().describe(snapshot_.gpus, request_.fields, longest_lookup_seconds);
    for (Gpu& gpu : snapshot_.gpus) complete(gpu, request_);
    if (request_.wants_other_devices()) {
      snapshot_.other_devices = describe_other_cards(cards(), snapshot_.gpus, !snapshot_.gpus.empty());
    }
    request_.selection.apply(snapshot_);
    if (request_.wants_availability()) derive_availability(snapshot_, std::move(first_readings_));
    if (wants_log()) note_grave_log_lines(snapshot_, log_);
    return std::move(snapshot_);
  }

 private:
  const std::vector<sysfs::Card>& cards() {
    if (!cards_) cards_ = sysfs::list_cards();
    return *cards_;
  }

  [[nodiscard]] bool wants_log() const { return request_.fields.has(GpuKey("availability.warning")); }

  [[nodiscard]] double seconds_left() const {
    return std::max(deadline_ - steady_seconds(), std::min(request_.timeout_seconds, last_chance_seconds));
  }

  bool report_sleepers() {
    snapshot_.gpus = describe_if_asleep(cards(), request_.fields);
    if (snapshot_.gpus.empty()) return false;
    read_host(snapshot_.system, request_);
    snapshot_.system.set("count", snapshot_.gpus.size());
    snapshot_.system.set("driver_version", sysfs::kernel_module_version());
    snapshot_.system.fill(Scope::system, request_.fields, {Reason::suspended});
    add_unread_pairs({Reason::suspended});
    return true;
  }

  void read_node_and_driver() {
    if (!request_.wants_node()) return read_driver();
    const Job<Node> node("sysfs", request_.timeout_seconds,
                         [wanted = request_.fields](Shared<Node>& result) { read_node(wanted, result); });
    read_driver();
    if (!node.wait()) snapshot_.system.set("count.rdma_ports", Reason::timed_out);
    snapshot_.node = node.result();
  }

  void read_driver() {
    if (request_.may_start_cuda && request_.fields.overlaps(FieldSet::with(from_cuda))) start_cuda(request_.fields);
    const Job<nvidia::DriverStart> nvml("NVML", request_.timeout_seconds, [wanted = request_.fields](auto& result) {
      result.update([started = nvidia::start_driver(wanted)](nvidia::DriverStart& shared) { shared = started; });
    });
    read_host(snapshot_.system, request_);
    if (request_.wants_other_devices()) cards();
    if (wants_log()) log_ = read_log_events();

    if (!nvml.wait()) {
      snapshot_.problems.push_back(diagnose_silence("NVML", request_.timeout_seconds));
      snapshot_.system.fill(Scope::system, request_.fields, {Reason::timed_out});
      if (cuda_) cuda_->wait();
      return;
    }
    const nvidia::DriverStart found = nvml.result();
    for (const auto& entry : found.system.entries()) snapshot_.system.put(*entry.field, entry.reading);
    if (!found.problem) {
      read_through_nvml();
    } else {
      snapshot_.problems.push_back(health::explained(*found.problem, read_log_events()));
      if (request_.may_start_cuda) read_through_cuda();
    }
  }

  void start_cuda(const FieldSet& wanted) {
    cuda_.emplace("CUDA", seconds_left(), [wanted](auto& result) { read_cuda(wanted, result); });
  }

  CudaView await_cuda() {
    const bool answered = cuda_->wait();
    CudaView view = cuda_->result();
    if (!answered) view.problem = diagnose_silence("CUDA", request_.timeout_seconds);
    return view;
  }

  [[nodiscard]] Job<Gpu> start_reading(unsigned index) const {
    return {formatted("GPU {}", index), seconds_left(),
            [index, request = request_](Shared<Gpu>& result) { read_gpu({.index = index}, request, result); }};
  }

  static Gpu answer_of(const Job<Gpu>& job, unsigned index, Deadline deadline) {
    const bool answered = job.wait(deadline);
    Gpu gpu = job.result();
    gpu.set("index", index);
    if (!answered && !gpu.fault()) gpu.set_fault({Reason::timed_out});
    // Selecting and joining tell from it why a GPU cannot be found.
    if (const auto fault = gpu.fault()) gpu.offer("uuid", *fault);
    return gpu;
  }

  void read_gpus() {
    std::vector<std::pair<unsigned, Job<Gpu>>> jobs;
    for (unsigned index = 0; index < *snapshot_.system.integer("count"); ++index) {
      if (request_.selection.may_include(index)) jobs.emplace_back(index, start_reading(index));
    }
    const auto gather = [&](Deadline deadline) {
      snapshot_.gpus.clear();
      for (const auto& [index, job] : jobs) snapshot_.gpus.push_back(answer_of(job, index, deadline));
    };
    gather(deadline_in(request_.gpu_timeout_seconds.value_or(never)));
    if (!request_.selection.is_found_among(snapshot_.gpus)) gather(no_deadline);
  }

  /// Reads those GPUs again whose availability one reading cannot tell. False if there is none.
  bool look_again(bool is_first_time) {
    std::vector<Gpu*> unclear;
    for (Gpu& gpu : snapshot_.gpus) {
      if (!gpu.fault() && ((is_first_time && shows_a_slowdown(gpu)) || works_without_a_program(gpu)))
        unclear.push_back(&gpu);
    }
    if (unclear.empty()) return false;
    pause_until(deadline_in(seconds_between_looks));
    std::vector<Job<Gpu>> jobs;
    for (const Gpu* gpu : unclear) jobs.push_back(start_reading(gpu->id().index));
    const Deadline deadline = deadline_in(request_.gpu_timeout_seconds.value_or(never));
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      Gpu before = std::exchange(*unclear[i], answer_of(jobs[i], unclear[i]->id().index, deadline));
      if (is_first_time) first_readings_.push_back(std::move(before));
    }
    return true;
  }

  void read_through_nvml() {
    read_gpus();
    for (int looks = 0; request_.wants_availability() && looks < most_further_looks; ++looks) {
      if (!look_again(looks == 0)) break;
    }
    if (request_.wants_pairs()) read_selected_pairs();
    if (cuda_) add_cuda(await_cuda());
    if (!request_.may_start_cuda) {
      CudaView unstarted;
      unstarted.absence = {Reason::not_read, "the program has not initialised CUDA"};
      add_cuda(unstarted);
    }
  }

  void read_selected_pairs() {
    std::vector<Gpu> selected;
    std::copy_if(snapshot_.gpus.begin(), snapshot_.gpus.end(), std::back_inserter(selected),
                 [&](const Gpu& gpu) { return request_.selection.includes(gpu); });
    snapshot_.pairs = read_pairs(selected, request_.fields, seconds_left());
  }

  void read_through_cuda() {
    if (cuda_) cuda_->wait();
    start_cuda(FieldSet::all_but(plain));
    const CudaView view = await_cuda();
    const Missing no_nvml{Reason::no_driver, "it needs NVML"};
    for (const Gpu& device : view.devices) {
      Gpu& gpu = snapshot_.gpus.emplace_back(gpu_from_cuda(device));
      gpu.set("state", "ok");
      gpu.fill(Scope::gpu, request_.all_fields(), no_nvml);
      gpu.processes = no_nvml;
    }
    if (!view.devices.empty()) {
      add_unread_pairs(no_nvml);
      add_cuda(view);
      snapshot_.system.set("count", view.devices.size());
      snapshot_.system.set("cuda_version", view.version);
      if (snapshot_.problems.front().is(ProblemKind::nvml_missing)) {
        snapshot_.problems.front().advice = "Only what CUDA reports is shown. On an older Jetson that is normal.";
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

  const Request request_;
  const double deadline_;  // in steady seconds
  Snapshot snapshot_;
  /// Of the GPUs that were read again.
  std::vector<Gpu> first_readings_;
  Reading<KernelLog> log_;
  std::optional<std::vector<sysfs::Card>> cards_;
  std::optional<Job<CudaView>> cuda_;
};

}  // namespace

Snapshot collect(const Request& request) {
  Snapshot snapshot = Collector(request).run();
  FieldSet kept = request.fields;
  // It tells in which system's terms to advise.
  if (this_system == OperatingSystem::windows) kept.add<Scope::system>({"host.kernel"});
  snapshot.keep_only(kept);
  for (Problem& problem : snapshot.problems) problem.advice = advice::here(problem.advice);
  return snapshot;
}

FieldSet fields_called(std::string_view name) {
  if (name == "processes") return FieldSet::of(Scope::process);
  const bool is_the_systems = find_field(Scope::gpu, name) == nullptr && find_field(Scope::system, name) != nullptr;
  return FieldSet().add(field_named(is_the_systems ? Scope::system : Scope::gpu, name));
}

}  // namespace gpufacts
