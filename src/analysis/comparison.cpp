#include "analysis/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace gpufacts {
namespace {

/// `nvidia-smi -q` has more even of an old GeForce card, and a status has fewer.
constexpr std::size_t enough_fields = 20;

// nvidia-smi's XML gives memory in whole MiB and watts to the hundredth.
Value at_common_precision(const Field& field, const Value& value) {
  if (field.unit == Unit::watts) return std::round(as_number(value) * 100) / 100;
  if (field.unit != Unit::bytes) return value;
  const bool is_memory = field.name.starts_with("memory.") || field.name.starts_with("protected_memory.");
  if (!is_memory || std::abs(as_number(value)) > 0x1p62) return value;
  return static_cast<std::int64_t>(std::ceil(as_number(value) / mebibyte) * mebibyte);
}

Reading<std::string> instance_profiles(const Gpu& gpu) {
  std::vector<std::string> profiles;
  for (const Gpu& instance : gpu.mig) {
    const Reading<std::string> profile = instance.text("mig.profile");
    if (!profile) return profile;
    profiles.push_back(*profile);
  }
  std::sort(profiles.begin(), profiles.end());
  return gpu.is_on("mig.mode.current") ? Reading<std::string>(profiles.empty() ? "none" : join(profiles, ", "))
                                       : Reason::not_supported;
}

}  // namespace

// A fleet's machines have the same cells in the same order, as a rule, so those of the one before are tried first.
Comparison::Cell Comparison::cell_for(const Place& place, Unit unit, const Value& value) {
  const std::size_t position = machines_.back().size();
  if (machines_.size() > 1 && position < machines_.rbegin()[1].size()) {
    const Cell before = machines_.rbegin()[1][position];
    if (places_[before.column] == place && columns_[before.column].values[before.value] == value) return before;
  }
  const auto [found, is_new] = column_at_.try_emplace(place, static_cast<std::uint32_t>(columns_.size()));
  if (is_new) {
    places_.push_back(place);
    columns_.emplace_back().unit = unit;
  }
  Column& column = columns_[found->second];
  const auto [number, is_unseen] = column.numbers.try_emplace(value, static_cast<std::uint32_t>(column.values.size()));
  if (is_unseen) {
    column.values.push_back(value);
    column.counts.push_back(0);
  }
  return {found->second, number->second};
}

void Comparison::add_cell(const Place& place, Unit unit, const Value& value) {
  const Cell cell = cell_for(place, unit, value);
  ++columns_[cell.column].counts[cell.value];
  machines_.back().push_back(cell);
}

// It runs for each field of each GPU, and GCC stops inlining in a unit as large as this folder.
[[gnu::flatten]] void Comparison::add_record(const Record& record, Place place) {
  for (const auto& [field, reading] : record.entries()) {
    if (!reading || (!options_.counts_everything && field->is(identifier | moving))) continue;
    place.field = field->name;
    add_cell(place, field->unit, at_common_precision(*field, *reading));
  }
}

void Comparison::add(const Snapshot& snapshot) {
  machines_.emplace_back();
  System system = snapshot.system;
  // These two absences are facts about the machine, not gaps in the source.
  if (system["cuda_runtime_version"].is(Reason::not_supported)) system.set("cuda_runtime_version", "none");
  system.offer("count", snapshot.gpus.size());
  add_record(system, {});
  const auto reported = static_cast<std::size_t>(std::max<std::int64_t>(*system.integer("count"), 0));
  gpu_counts_.push_back({gpu_counts_.size(), snapshot.gpus.size(), options_.has_chosen_gpus ? 0 : reported});
  if (system["host.kernel"] || !snapshot.problems.empty()) {
    std::vector<std::string> ids;
    for (const Problem& problem : snapshot.problems) ids.push_back(problem.id);
    add_cell({"problems"}, Unit::text, ids.empty() ? "none" : join(ids, ", "));
  }
  for (const Gpu& gpu : snapshot.gpus) {
    add_record(gpu, {.first = gpu.index()});
    if (const auto profiles = instance_profiles(gpu)) add_cell({"mig", gpu.index()}, Unit::text, *profiles);
  }
  for (const Pair& pair : snapshot.pairs)
    add_record(pair, {.first = *pair.integer("a"), .second = std::max<std::int64_t>(*pair.integer("b"), 0)});
  for (const RdmaPort& port : snapshot.node.rdma_ports) add_record(port, {.device = port_name(port)});
  for (const PciDevice& device : snapshot.node.pci_devices)
    add_record(device, {.device = device.text("pci.bus_id").value_or("?")});
  machines_.back().shrink_to_fit();
}

std::vector<Difference> Comparison::differences_of(const std::vector<Cell>& cells,
                                                   const std::vector<std::uint32_t>& usual) const {
  std::vector<Difference> differences;
  std::map<std::tuple<std::string_view, Value, Value>, std::size_t> shared_by_gpus;
  for (const Cell& cell : cells) {
    const Place& place = places_[cell.column];
    const Column& column = columns_[cell.column];
    Difference difference{
        place.field, {}, {}, column.unit, column.values[cell.value], column.values[usual[cell.column]], place.device};
    if (place.second >= 0) difference.pair = {place.first, place.second};
    if (place.first < 0 || difference.pair) {
      differences.push_back(std::move(difference));
      continue;
    }
    const auto [known, is_new] =
        shared_by_gpus.try_emplace({place.field, difference.value, difference.usual}, differences.size());
    if (is_new) differences.push_back(std::move(difference));
    differences[known->second].gpus.push_back(static_cast<unsigned>(place.first));
  }
  return differences;
}

std::vector<Group> Comparison::groups() const {
  std::vector<std::uint32_t> usual;
  for (const Column& column : columns_) {
    usual.push_back(static_cast<std::uint32_t>(std::max_element(column.counts.begin(), column.counts.end()) -
                                               column.counts.begin()));
  }
  std::vector<Group> groups;
  std::map<std::vector<Cell>, std::size_t> group_with;
  for (std::size_t machine = 0; machine < machines_.size(); ++machine) {
    std::vector<Cell> unusual = machines_[machine];
    std::erase_if(unusual, [&](const Cell& cell) { return cell.value == usual[cell.column]; });
    std::sort(unusual.begin(), unusual.end());
    const auto [group, is_new] = group_with.try_emplace(unusual, groups.size());
    if (is_new) groups.push_back({{}, differences_of(unusual, usual)});
    groups[group->second].machines.push_back(machine);
  }
  std::stable_sort(groups.begin(), groups.end(),
                   [](const Group& a, const Group& b) { return a.machines.size() > b.machines.size(); });
  return groups;
}

std::vector<Shortfall> Comparison::shortfalls() const {
  std::vector<Shortfall> found;
  for (Shortfall shortfall : gpu_counts_) {
    std::map<std::int64_t, std::size_t> shared_by_gpu;
    for (const Cell& cell : machines_[shortfall.machine]) {
      const Place& place = places_[cell.column];
      const std::vector<std::uint32_t>& counts = columns_[cell.column].counts;
      if (place.first >= 0 && place.second < 0 && (counts.size() > 1 || counts.front() > 1))
        ++shared_by_gpu[place.first];
    }
    std::size_t most = 0;
    for (const auto& [index, count] : shared_by_gpu) most = std::max(most, count);
    if (most < enough_fields && shortfall.listed_gpus > 0) shortfall.few_fields = most;
    if (shortfall.few_fields || shortfall.lacks_gpus()) found.push_back(shortfall);
  }
  return found;
}

}  // namespace gpufacts
