#include "formats/smi_log.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/written_time.hpp"
#include "formats/saved_limits.hpp"
#include "formats/smi_paths.hpp"
#include "formats/smi_values.hpp"
#include "model/throttle.hpp"

namespace gpufacts::smi {
namespace {

// One name for an element that drivers or the text name otherwise, without the parent's name that it may repeat.
std::string_view short_name(std::string_view name) {
  if (name == "gpu_power_readings") return "power_readings";
  if (name == "clocks_throttle_reasons" || name == "clocks_event_reasons") return "reasons";
  if (name == "idle") return "gpu_idle";
  if (name == "display_clock_setting") return "display_clocks_setting";
  if (name == "clocks_event_reasons_counters") return "counters";
  for (const std::string_view prefix : {"clocks_throttle_reason_", "clocks_event_reason_",
                                        "clocks_event_reasons_counters_", "row_remapper_histogram_"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name;
}

/// The texts below one element, by path.
class Leaves {
 public:
  explicit Leaves(const Element& element) { add(element, ""); }

  /// An element with no children speaks for all that would be below it, as in <remapped_rows>N/A</remapped_rows>.
  Reading<Value> read(const Field& field, std::string_view paths) const {
    Reading<Value> reading = Reason::not_in_file;
    for (std::string_view path : split(paths, ' ')) {
      Reading<Value> found = Reason::not_in_file;
      if (const auto leaf = texts_.find(path); leaf != texts_.end()) found = value_in(leaf->second, field);
      while (found.is(Reason::not_in_file) && contains(path, "/")) {
        path = path.substr(0, path.rfind('/'));
        const auto parent = texts_.find(path);
        if (parent != texts_.end()) found = refusal_in(parent->second).value_or(Missing{Reason::not_in_file});
      }
      if (!reading && (found || reading.is(Reason::not_in_file))) reading = found;
    }
    return reading;
  }

 private:
  void add(const Element& parent, const std::string& prefix) {
    constexpr std::size_t longest_path = 100;
    for (const Element& child : parent.children) {
      const std::string_view name = short_name(child.name);
      if (prefix.size() + name.size() > longest_path) continue;
      const std::string path = prefix + std::string(name);
      if (!child.text.empty()) texts_.emplace(path, child.text);
      add(child, path + "/");
    }
  }

  std::map<std::string, std::string_view, std::less<>> texts_;
};

void read_ecc_counters(Gpu& gpu, const Leaves& leaves, std::string_view kind, std::string_view period) {
  const bool is_corrected = kind == "corrected";
  const auto field = [&](std::string_view place) -> const Field& {
    return field_named(Scope::gpu, formatted("ecc.errors.{}.{}.{}", kind, period, place));
  };
  const auto sum = [&](const Field& one, const Field& other) {
    return to_value(combine(gpu.get(one).map(as_number), gpu.get(other).map(as_number), std::plus<>()));
  };
  const auto offer = [&](const Field& target, const Reading<Value>& reading) {
    if (!gpu.get(target) && (reading || gpu.get(target).is(Reason::not_in_file))) gpu.put(target, reading);
  };
  // Before Turing the counters go by place; since then by SRAM and DRAM, with no total.
  for (const std::string_view place :
       {"device_memory", "register_file", "l1_cache", "l2_cache", "texture_memory", "cbu", "total"}) {
    gpu.put(field(place), leaves.read(field(place), formatted("ecc_errors/{}/{}/{}", period,
                                                              is_corrected ? "single_bit" : "double_bit", place)));
  }
  for (const std::string_view place : {"sram", "dram"}) {
    gpu.put(field(place), leaves.read(field(place), formatted("ecc_errors/{}/{}_{}", period, place,
                                                              is_corrected ? "correctable" : "uncorrectable")));
  }
  if (!is_corrected) offer(field("sram"), sum(field("sram.parity"), field("sram.secded")));
  const Reading<Value> dram = gpu.get(field("dram"));
  offer(field("device_memory"), dram);
  offer(field("total"), gpu.get(field("sram")).is(Reason::not_supported) ? dram : sum(field("dram"), field("sram")));
}

void read_throttle_reasons(Gpu& gpu, const Leaves& leaves) {
  const Field& any_flag = throttle::flags.front().key;
  Reading<std::uint64_t> mask =
      leaves.read(any_flag, "reasons/gpu_idle").map([](const Value&) { return std::uint64_t{0}; });
  const auto note = [&](std::uint64_t bit, const Reading<Value>& is_on) {
    if (is_on) mask = mask.value_or(0) | (std::get<bool>(*is_on) ? bit : 0);
  };
  for (const auto& [bit, key] : throttle::flags) {
    const Field& field = key;
    gpu.put(field, leaves.read(field, formatted("reasons/{}", field.name.substr(field.name.find('.') + 1))));
    note(bit, gpu.get(field));
  }
  note(throttle::display_setting, leaves.read(any_flag, "reasons/display_clocks_setting"));
  note(throttle::board_limit, leaves.read(any_flag, "reasons/board_limit"));
  note(throttle::reliability, leaves.read(any_flag, "reasons/reliability"));
  gpu.set("clocks_event_reasons.active", mask);
}

// Older drivers have two flags in place of the recovery action.
void read_reset_flags(Gpu& gpu, const Leaves& leaves) {
  const Field& any_flag = GpuKey("retired_pages.pending");
  const Reading<Value> reset = leaves.read(any_flag, "gpu_reset_status/reset_required");
  const bool should_drain = leaves.read(any_flag, "gpu_reset_status/drain_and_reset_recommended") == Value(true);
  if (reset)
    gpu.offer("gpu_recovery_action", should_drain ? "Drain and Reset" : std::get<bool>(*reset) ? "Reset" : "None");
}

Gpu listed_fields(const Leaves& leaves) {
  Gpu gpu;
  for (const auto& [key, paths] : field_paths) gpu.put(key, leaves.read(key, paths));
  gpu.set("state", "ok");
  return gpu;
}

std::vector<const Element*> children_named(const Element* parent, std::string_view name, std::size_t& rows_left) {
  std::vector<const Element*> children;
  if (parent == nullptr) return children;
  for (const Element& child : parent->children) {
    if (child.name == name) children.push_back(&child);
  }
  if (children.size() > rows_left)
    throw Error(ErrorCode::bad_input, formatted("it has more {} entries than one machine can have", name));
  rows_left -= children.size();
  return children;
}

Process process_in(const Leaves& leaves) {
  Process process;
  for (const auto& [key, path] : {std::pair{ProcessKey("pid"), "pid process_id"},
                                  {ProcessKey("name"), "process_name name"},
                                  {ProcessKey("used_memory"), "used_memory used_gpu_memory"}}) {
    process.put(key, leaves.read(key, path));
  }
  process.set("type", leaves.read(ProcessKey("type"), "type").map([](const Value& letters) {
    std::vector<std::string> types;
    for (const auto& [letter, type] : {std::pair{"C", "compute"}, {"G", "graphics"}, {"M", "mps"}}) {
      if (contains(std::get<std::string>(letters), letter)) types.emplace_back(type);
    }
    return types.empty() ? "other" : join(types, "+");
  }));
  return process;
}

void read_instances_and_processes(Gpu& gpu, const Element& element, RowLimits& limits) {
  for (const Element* node : children_named(element.child("mig_devices"), "mig_device", limits.instances)) {
    const Leaves leaves(*node);
    Gpu instance = listed_fields(leaves);
    instance.put(GpuKey("index"), leaves.read(GpuKey("index"), "index"));
    const std::int64_t least = gpu.mig.empty() ? 0 : gpu.mig.back().index() + 1;
    instance.set("index", std::clamp<std::int64_t>(instance.integer("index").value_or(0), least, least + 1024));
    gpu.mig.push_back(std::move(instance));
  }

  const Element* list = element.child("processes");
  const std::vector<const Element*> listed = children_named(list, "process_info", limits.processes);
  std::optional<Missing> refusal;
  if (list == nullptr) refusal = Missing{Reason::not_in_file};
  if (list != nullptr && !list->text.empty() && listed.empty()) refusal = refusal_in(list->text);
  std::vector<std::vector<Process>> lists(gpu.mig.size() + 1);
  for (const Element* node : listed) {
    const Leaves leaves(*node);
    const Reading<Value> gpu_instance = leaves.read(GpuKey("mig.gpu_instance"), "gpu_instance_id");
    const Reading<Value> compute_instance = leaves.read(GpuKey("mig.compute_instance"), "compute_instance_id");
    const auto holds_it = [&](const Gpu& instance) {
      return gpu_instance && compute_instance && instance.number("mig.gpu_instance") == gpu_instance.map(as_number) &&
             instance.number("mig.compute_instance") == compute_instance.map(as_number);
    };
    lists.at(static_cast<std::size_t>(std::find_if(gpu.mig.begin(), gpu.mig.end(), holds_it) - gpu.mig.begin()))
        .push_back(process_in(leaves));
  }
  for (std::size_t i = 0; i < lists.size(); ++i) {
    (i < gpu.mig.size() ? gpu.mig[i] : gpu).processes =
        refusal ? Reading<std::vector<Process>>(*refusal) : std::move(lists[i]);
  }
}

Gpu gpu_in(const Element& element, std::size_t index, RowLimits& limits) {
  const Leaves leaves(element);
  Gpu gpu = listed_fields(leaves);
  gpu.set("index", index);
  for (const std::string_view kind : {"corrected", "uncorrected"}) {
    for (const std::string_view period : {"volatile", "aggregate"}) read_ecc_counters(gpu, leaves, kind, period);
  }
  read_throttle_reasons(gpu, leaves);
  read_reset_flags(gpu, leaves);
  read_instances_and_processes(gpu, element, limits);
  mark_a_fault(gpu);
  return gpu;
}

}  // namespace

void mark_a_fault(Gpu& gpu) {
  const auto is_lost = [](const Record::Entry& entry) { return entry.reading.is(Reason::gpu_lost); };
  const bool sensors_fail =
      gpu["temperature.gpu"].is(Reason::driver_error) && gpu["clocks.current.sm"].is(Reason::driver_error);
  if (sensors_fail) gpu.set_fault({Reason::driver_error});
  if (std::any_of(gpu.entries().begin(), gpu.entries().end(), is_lost)) gpu.set_fault({Reason::gpu_lost});
}

Reading<std::string> zoneless_text(const std::optional<WrittenTime>& time) {
  if (!time) return Reason::not_in_file;
  const std::tm& parts = time->parts;
  return formatted("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday,
                   parts.tm_hour, parts.tm_min, parts.tm_sec);
}

const Element* Element::child(std::string_view wanted) const {
  const auto found = std::ranges::find(children, wanted, &Element::name);
  return found != children.end() ? &*found : nullptr;
}

System system_in(const Element& log) {
  System system;
  const auto read = [&](SystemKey key, std::string_view name) {
    if (const Element* element = log.child(name)) system.offer(key, value_in(element->text, key));
  };
  read("driver_version", "kmd_version");
  read("driver_version", "driver_version");
  read("cuda_version", "cuda_umd_version");
  read("cuda_version", "cuda_version");
  read("count", "attached_gpus");
  const Element* timestamp = log.child("timestamp");
  system.set("timestamp", zoneless_text(time_at_start(timestamp != nullptr ? timestamp->text : "", time_pattern)));
  return system;
}

Snapshot snapshot_from_log(const Element& log) {
  Snapshot snapshot;
  snapshot.system = system_in(log);
  RowLimits limits;
  for (const Element* element : children_named(&log, "gpu", limits.gpus))
    snapshot.gpus.push_back(gpu_in(*element, snapshot.gpus.size(), limits));
  if (snapshot.gpus.empty() && !snapshot.system["driver_version"])
    throw Error(ErrorCode::bad_input, "it holds no GPU and no driver version");
  return snapshot;
}

}  // namespace gpufacts::smi
