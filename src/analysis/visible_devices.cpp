#include "analysis/visible_devices.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"

namespace gpufacts {
namespace {

// CUDA reads an index as strtol does: " 0", "+0" and "0x" are all 0.
std::optional<std::int64_t> index_in(const std::string& item) {
  char* end = nullptr;
  const long index = std::strtol(item.c_str(), &end, 10);
  return end != item.c_str() ? std::optional<std::int64_t>(index) : std::nullopt;
}

bool starts_uuid(std::string_view item, const Gpu& gpu) {
  return lower(gpu.text("uuid").value_or("")).starts_with(lower(item));
}

bool is_named_by(std::string_view item, const Gpu& gpu) {
  // Older drivers name an instance MIG-GPU-UUID/1/0.
  if (item.starts_with("MIG-GPU-")) return starts_uuid(split(item.substr(4), '/')[0], gpu);
  return starts_uuid(item, gpu) ||
         std::any_of(gpu.mig.begin(), gpu.mig.end(), [&](const Gpu& instance) { return starts_uuid(item, instance); });
}

bool has_every_gpu(const Snapshot& machine) { return machine.system.integer("count") == std::ssize(machine.gpus); }

// CUDA puts the fastest first unless told otherwise, skips a GPU that it cannot open, and counts instances under MIG.
bool counts_like_nvml(const CudaEnvironment& environment, const Snapshot& machine) {
  const std::vector<Gpu>& gpus = machine.gpus;
  if (std::any_of(gpus.begin(), gpus.end(),
                  [](const Gpu& gpu) { return gpu.fault() || gpu.is_on("mig.mode.current"); }))
    return false;
  if (environment.device_order == "PCI_BUS_ID") return true;
  const auto is_like_the_first = [&](const Gpu& gpu) { return gpu["name"] && gpu["name"] == gpus.front()["name"]; };
  return has_every_gpu(machine) && std::all_of(gpus.begin(), gpus.end(), is_like_the_first);
}

std::vector<std::string> items_of(const CudaEnvironment& environment) {
  std::vector<std::string> items;
  if (!environment.visible_devices) return items;
  for (const std::string_view word : split(*environment.visible_devices, ',')) items.emplace_back(trim(word));
  return items;
}

// CUDA's order is then of no account, as in a job that sees only its own GPUs.
bool numbers_every_gpu(const std::vector<std::string>& items, const Snapshot& machine) {
  std::set<std::int64_t> indices;
  for (const std::string& item : items) indices.insert(index_in(item).value_or(-1));
  const auto is_split = [](const Gpu& gpu) { return gpu.is_on("mig.mode.current"); };
  return has_every_gpu(machine) && std::ranges::none_of(machine.gpus, is_split) &&
         items.size() == machine.gpus.size() && indices.size() == items.size() && *indices.begin() == 0 &&
         *indices.rbegin() == std::ssize(items) - 1;
}

/// Nothing where it cannot be told. The list ends at the first item that names no GPU.
std::optional<std::set<std::int64_t>> visible_gpus(const CudaEnvironment& environment, const Snapshot& machine) {
  constexpr std::size_t tag_size = std::string_view("GPU-").size();
  std::set<std::int64_t> visible;
  std::set<std::string> seen;
  for (const std::string& item : items_of(environment)) {
    const std::optional<std::int64_t> index = index_in(item);
    // CUDA does not start at all then.
    if (!seen.insert(index ? std::to_string(*index) : item).second) return std::set<std::int64_t>();
    if (index) {
      if (*index < 0) break;
      if (!counts_like_nvml(environment, machine)) return std::nullopt;
      if (*index >= machine.system.integer("count").value_or(0)) break;
      visible.insert(*index);
      continue;
    }
    if (item.size() <= tag_size || !(item.starts_with("GPU-") || item.starts_with("MIG-"))) break;
    // It may name a GPU that we do not know, or one that did not give its UUID.
    bool may_name_a_gpu = !has_every_gpu(machine);
    for (const Gpu& gpu : machine.gpus) {
      if (gpu["uuid"] && !is_named_by(item, gpu)) continue;
      visible.insert(gpu.index());
      may_name_a_gpu = true;
    }
    if (!may_name_a_gpu) break;
  }
  return visible;
}

}  // namespace

std::set<std::int64_t> gpus_hidden_by(const CudaEnvironment& environment, const Snapshot& machine) {
  std::set<std::int64_t> hidden;
  const auto visible = environment.visible_devices ? visible_gpus(environment, machine) : std::nullopt;
  for (const Gpu& gpu : machine.gpus) {
    if (visible && !visible->contains(gpu.index())) hidden.insert(gpu.index());
  }
  return hidden;
}

std::optional<std::set<std::string>> uuids_allowed_by(const CudaEnvironment& environment, const Snapshot& machine) {
  const std::vector<std::string> items = items_of(environment);
  const bool is_unlimited = !environment.visible_devices || numbers_every_gpu(items, machine);
  const auto visible = is_unlimited ? std::set<std::int64_t>() : visible_gpus(environment, machine);
  const auto names_by_slot = [](const std::string& item) { return item.starts_with("MIG-GPU-"); };
  if (!visible || std::ranges::any_of(items, names_by_slot)) return std::nullopt;

  std::set<std::string> uuids;
  for (const Gpu& gpu : machine.gpus) {
    if (!is_unlimited && !visible->contains(gpu.index())) continue;
    const auto is_named = [&](const Gpu& part) {
      return std::ranges::any_of(items,
                                 [&](const std::string& item) { return !item.empty() && starts_uuid(item, part); });
    };
    if (gpu["uuid"]) uuids.insert(*gpu.text("uuid"));
    for (const Gpu& instance : gpu.mig) {
      if (instance["uuid"] && (is_unlimited || is_named(gpu) || is_named(instance)))
        uuids.insert(*instance.text("uuid"));
    }
  }
  return uuids;
}

}  // namespace gpufacts
