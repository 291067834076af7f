#include "model/selection.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/pci.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

// Longer runs of digits are serial numbers or the start of a UUID.
std::optional<std::int64_t> as_index(std::string_view id) {
  return id.size() <= 3 && id.front() != '-' ? parse_integer(id) : std::nullopt;
}

bool starts_uuid(const std::string& id, const Gpu& gpu) {
  constexpr std::size_t tag = std::string_view("GPU-").size();
  const std::string uuid = lower(gpu.text("uuid").value_or(""));
  if (uuid.size() <= tag || as_index(id)) return false;
  const std::string wanted = lower(id);
  return (wanted.size() > tag && uuid.starts_with(wanted)) || (id.size() >= 4 && uuid.substr(tag).starts_with(wanted));
}

bool names_whole_gpu(const std::string& id, const Gpu& gpu) {
  if (const auto index = as_index(id)) return gpu.index() == *index;
  if (const auto address = PciAddress::parse(id)) {
    return address == pci_address_of(gpu);
  }
  return lower(gpu.text("serial").value_or("")) == lower(id) || starts_uuid(id, gpu);
}

bool names(const std::string& id, const Gpu& gpu) {
  return names_whole_gpu(id, gpu) ||
         std::any_of(gpu.mig.begin(), gpu.mig.end(), [&](const Gpu& instance) { return starts_uuid(id, instance); });
}

Error no_such_gpu(const std::string& id, const Snapshot& snapshot) {
  for (const Gpu& gpu : snapshot.gpus) {
    const auto& uuid = gpu["uuid"];
    if (as_index(id) || !(uuid.is(Reason::gpu_lost) || uuid.is(Reason::timed_out))) continue;
    return {ErrorCode::gpu_lost, formatted("no GPU that answers has the id \"{}\"; it may be GPU {} ({})", id,
                                           gpu.index(), uuid.missing().text())};
  }
  const auto count = snapshot.system.integer("count").value_or(static_cast<std::int64_t>(snapshot.gpus.size()));
  return {ErrorCode::no_such_gpu, formatted("no GPU has the id \"{}\": the machine has {}. `gpufacts` lists them", id,
                                            counted(static_cast<std::size_t>(count), "GPU"))};
}

}  // namespace

Selection::Selection(std::string_view list) {
  for (const std::string_view item : split(list, ',')) {
    if (trim(item).empty()) throw Error(ErrorCode::bad_input, formatted("the GPU list \"{}\" has an empty item", list));
    ids_.emplace_back(trim(item));
  }
}

bool Selection::may_include(std::int64_t index) const {
  return ids_.empty() ||
         std::any_of(ids_.begin(), ids_.end(), [&](const auto& id) { return as_index(id).value_or(index) == index; });
}

bool Selection::needs_identifiers() const {
  return std::any_of(ids_.begin(), ids_.end(), [](const auto& id) { return !as_index(id); });
}

bool Selection::names_instances() const {
  return std::any_of(ids_.begin(), ids_.end(), [](const auto& id) { return lower(id).starts_with("mig-"); });
}

bool Selection::includes(const Gpu& gpu) const {
  return ids_.empty() || std::any_of(ids_.begin(), ids_.end(), [&](const auto& id) { return names(id, gpu); });
}

bool Selection::is_found_among(const std::vector<Gpu>& gpus) const {
  return std::all_of(ids_.begin(), ids_.end(), [&](const std::string& id) {
    return std::any_of(gpus.begin(), gpus.end(), [&](const Gpu& gpu) { return names(id, gpu); });
  });
}

void Selection::keep_chosen_instances(std::vector<Gpu>& gpus) const {
  if (!names_instances()) return;
  for (Gpu& gpu : gpus) {
    if (std::any_of(ids_.begin(), ids_.end(), [&](const auto& id) { return names_whole_gpu(id, gpu); })) continue;
    std::erase_if(gpu.mig, [&](const Gpu& instance) {
      return std::none_of(ids_.begin(), ids_.end(), [&](const auto& id) { return starts_uuid(id, instance); });
    });
  }
}

void Selection::apply(Snapshot& snapshot) const {
  // With no GPU because the driver is down, that is the thing to report.
  const bool driver_is_down = !snapshot.system["count"] && snapshot.gpus.empty() && failure_of(snapshot);
  if (ids_.empty() || driver_is_down) return;
  std::vector<Gpu> chosen;
  const auto is_chosen = [&](std::int64_t index) {
    return std::any_of(chosen.begin(), chosen.end(), [&](const Gpu& gpu) { return gpu.index() == index; });
  };
  for (const std::string& id : ids_) {
    std::size_t matches = 0;
    std::size_t by_uuid = 0;
    for (const Gpu& gpu : snapshot.gpus) {
      if (!names(id, gpu)) continue;
      ++matches;
      if (starts_uuid(id, gpu)) ++by_uuid;
      if (!is_chosen(gpu.index())) chosen.push_back(gpu);
    }
    if (matches == 0) throw no_such_gpu(id, snapshot);
    // The GPUs of one board share a serial number, so only a UUID can be ambiguous.
    if (by_uuid > 1) {
      throw Error(ErrorCode::bad_input, formatted("\"{}\" starts the UUIDs of {} GPUs; give more of it", id, by_uuid));
    }
  }
  keep_chosen_instances(chosen);
  std::erase_if(snapshot.pairs,
                [&](const Pair& pair) { return !is_chosen(*pair.integer("a")) || !is_chosen(*pair.integer("b")); });
  snapshot.gpus = std::move(chosen);
  snapshot.other_devices.clear();
}

}  // namespace gpufacts
