#include "model/snapshot.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

struct State {
  std::string_view word;
  Reason reason;
};
constexpr std::array faulty_states{State{"lost", Reason::gpu_lost}, State{"hung", Reason::timed_out},
                                   State{"suspended", Reason::suspended}, State{"denied", Reason::no_permission}};

/// What the board is, as against its state and its settings, which a fault or a reset may change.
bool describes_the_board(const Field& field) {
  constexpr FieldSet hardware{"memory.total",  "memory.type",       "memory.bus_width",    "memory.shared",
                              "pci.device_id", "pci.sub_device_id", "pci.baseClass",       "pci.subClass",
                              "clocks.max.sm", "clocks.max.memory", "clocks.max.graphics", "vbios_version"};
  return field.is(identifier | from_cuda) || hardware.has(field) || field.group == rows::identity[0].group ||
         field.group == rows::compute[0].group || field.group == rows::peaks[0].group;
}

}  // namespace

bool is_compute(const Process& process) {
  const std::string type = process.text("type").value_or("");
  if (type != "compute+graphics") return type != "graphics";
  // Windows lists every program that draws as both, without its memory. Linux does so for those that use Vulkan.
  const Reading<double> memory = process.number("used_memory");
  return !memory.is(Reason::not_supported) && memory.value_or(smallest_context) >= smallest_context;
}

std::optional<double> nvlinks_of(const Pair& pair) {
  const std::string path = pair.text("path").value_or("");
  return path.starts_with("NV") ? parse_real(path.substr(2)) : std::nullopt;
}

std::string pid_and_name(const Process& process) {
  const Reading<std::string> name = process.text("name");
  return process.shown("pid").value_or("?") + (name ? " (" + *name + ")" : "");
}

std::string gpus_called(std::vector<unsigned> indices) {
  std::sort(indices.begin(), indices.end());
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  return formatted("GPU{} {}", indices.size() == 1 ? "" : "s", range_list(indices));
}

std::optional<Missing> Gpu::fault() const {
  const Reading<Value>& word = (*this)["state"];
  if (!word) return std::nullopt;
  const auto& state = std::get<std::string>(*word);
  if (state == "ok") return std::nullopt;
  for (const State& faulty : faulty_states) {
    if (state == faulty.word) return Missing{faulty.reason};
  }
  // The state does not say why it is unreadable, but the readings that failed do.
  for (const auto& [field, reading] : entries()) {
    if (reading.is(Reason::driver_error) || reading.is(Reason::no_driver)) return reading.missing();
  }
  return why_missing((*this)["uuid"]).value_or(Missing{Reason::other, state});
}

void Gpu::set_fault(const Missing& why) {
  const auto* state = std::find_if(faulty_states.begin(), faulty_states.end(),
                                   [&](const State& faulty) { return faulty.reason == why.reason; });
  set("state", state == faulty_states.end() ? "unreadable" : state->word);
}

void Gpu::withdraw_moving_readings(const Missing& fault) {
  set_fault(fault);
  for (const Entry& entry : entries()) {
    if (!describes_the_board(*entry.field)) put(*entry.field, fault);
  }
  processes = fault;
  mig.clear();
}

void Gpu::keep_lasting_readings_of(const Gpu& earlier) {
  for (const auto& [field, reading] : earlier.entries()) {
    if (reading && !field->is(moving) && !get(*field)) put(*field, reading);
  }
}

void Gpu::keep_names_of(const Gpu& earlier) {
  // When a GPU goes, the driver may give its index to the next.
  if (earlier["index"]) set("index", earlier["index"]);
  if (earlier["name"]) offer("name", earlier["name"]);
  for (const auto& [field, reading] : earlier.entries()) {
    if (reading && field->is(identifier) && !get(*field)) put(*field, reading);
  }
}

std::span<const Process> Gpu::listed_processes() const { return processes ? *processes : std::span<const Process>(); }

std::optional<Missing> Gpu::why_no_processes() const {
  const auto has_a_list = [](const Gpu& part) { return part.processes.has_value(); };
  return std::ranges::any_of(mig, has_a_list) ? std::nullopt : why_missing(processes);
}

void for_each_process(Gpu& gpu, const std::function<void(Process&)>& visit) {
  if (std::vector<Process>* processes = gpu.processes.get_if()) std::ranges::for_each(*processes, visit);
  for (Gpu& instance : gpu.mig) for_each_process(instance, visit);
}

void for_each_listed(const Gpu& part, const std::function<void(const Gpu&, const Process&)>& visit) {
  for (const Process& process : part.listed_processes()) visit(part, process);
  for (const Gpu& instance : part.mig) for_each_listed(instance, visit);
}

const Gpu* Snapshot::gpu(std::int64_t index) const {
  const auto usual_place = static_cast<std::size_t>(index);
  if (usual_place < gpus.size() && gpus[usual_place].index() == index) return &gpus[usual_place];
  const auto found = std::find_if(gpus.begin(), gpus.end(), [&](const Gpu& one) { return one.index() == index; });
  return found == gpus.end() ? nullptr : &*found;
}

PairFinder::PairFinder(const std::vector<Pair>& pairs) {
  for (const Pair& pair : pairs) by_ends_.emplace(std::pair(*pair.integer("a"), *pair.integer("b")), &pair);
}

const Pair* PairFinder::operator()(std::int64_t one, std::int64_t other) const {
  const auto found = by_ends_.find({std::min(one, other), std::max(one, other)});
  return found == by_ends_.end() ? nullptr : found->second;
}

const Problem* Snapshot::problem(ProblemKind kind) const {
  const auto found = std::find_if(problems.begin(), problems.end(), [&](const Problem& one) { return one.is(kind); });
  return found == problems.end() ? nullptr : &*found;
}

void Snapshot::for_each_record(const std::function<void(Scope, Record&)>& visit) {
  visit(Scope::system, system);
  for (Gpu& gpu : gpus) {
    visit(Scope::gpu, gpu);
    for (Gpu& instance : gpu.mig) visit(Scope::gpu, instance);
    for_each_process(gpu, [&](Process& process) { visit(Scope::process, process); });
  }
  for (Pair& pair : pairs) visit(Scope::pair, pair);
  for (OtherDevice& device : other_devices) visit(Scope::other_device, device);
  for (RdmaPort& port : node.rdma_ports) visit(Scope::rdma_port, port);
  for (PciDevice& device : node.pci_devices) visit(Scope::pci_device, device);
}

void Snapshot::keep_only(const FieldSet& fields) {
  if (!fields.overlaps(FieldSet::of(Scope::pair))) pairs.clear();
  if (!fields.overlaps(FieldSet::of(Scope::other_device))) other_devices.clear();
  if (!fields.overlaps(FieldSet::of(Scope::rdma_port))) node.rdma_ports.clear();
  if (!fields.overlaps(FieldSet::of(Scope::pci_device))) node.pci_devices.clear();
  if (!fields.overlaps(FieldSet::of(Scope::process))) {
    for (Gpu& gpu : gpus) {
      gpu.processes = Reason::not_read;
      for (Gpu& instance : gpu.mig) instance.processes = Reason::not_read;
    }
  }
  FieldSet kept = fields;
  kept.add({"index", "state"}).add<Scope::pair>({"a", "b"});
  for_each_record([&](Scope, Record& record) { record.keep_only(kept); });
}

void throw_if_driver_is_down(const Snapshot& snapshot) {
  for (const Problem& problem : snapshot.problems) {
    if (const auto code = problem.error_code(!snapshot.gpus.empty()))
      throw Error(*code, problem.message + " " + problem.advice);
  }
}

bool runs_windows(const Snapshot& snapshot) {
  if (const auto kernel = snapshot.system.text("host.kernel")) return kernel->starts_with("Windows");
  return std::ranges::any_of(snapshot.gpus, [](const Gpu& gpu) { return gpu["driver_model.current"].has_value(); });
}

std::optional<ErrorCode> failure_of(const Snapshot& snapshot) {
  for (const Problem& problem : snapshot.problems) {
    if (const auto code = problem.error_code(!snapshot.gpus.empty())) return code;
  }
  std::optional<ErrorCode> failure;
  for (const Gpu& gpu : snapshot.gpus) {
    const std::string state = gpu.text("state").value_or("ok");
    if (state == "lost" || state == "hung") return ErrorCode::gpu_lost;
    if (state == "unreadable") failure = ErrorCode::failed;
  }
  return failure;
}

}  // namespace gpufacts
