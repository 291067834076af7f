#include "views/diff.hpp"

#include <span>

#include "base/format.hpp"
#include "base/grouping.hpp"
#include "base/text.hpp"
#include "terminal/table.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {

using Pairs = std::vector<std::pair<std::int64_t, std::int64_t>>;

std::string pairs_called(const Pairs& pairs) {
  if (pairs.size() == 1) return formatted("GPU {} to {}", pairs.front().first, pairs.front().second);
  std::map<unsigned, std::vector<unsigned>> partners;
  for (const auto& [one, other] : pairs) {
    partners[static_cast<unsigned>(one)].push_back(static_cast<unsigned>(other));
    partners[static_cast<unsigned>(other)].push_back(static_cast<unsigned>(one));
  }
  std::vector<unsigned> all;
  for (auto& [gpu, others] : partners) {
    std::ranges::sort(others);
    if (others.size() == pairs.size()) return formatted("GPU {} to {}", gpu, range_list(others));
    all.push_back(gpu);
  }
  if (pairs.size() == all.size() * (all.size() - 1) / 2) return "Each pair of GPUs " + range_list(all);
  Grouping<std::string, unsigned> by_later_partners;
  for (const auto& [gpu, others] : partners) {
    const std::vector later(std::ranges::upper_bound(others, gpu), others.end());
    if (!later.empty()) by_later_partners[range_list(later)].push_back(gpu);
  }
  std::vector<std::string> parts;
  for (const auto& [later, gpus] : by_later_partners) parts.push_back(formatted("{} to {}", range_list(gpus), later));
  return "GPUs " + join(parts, "; ");
}

/// Of differences in one field.
std::string place_of(const std::vector<const Difference*>& alike) {
  constexpr std::size_t most_devices_named = 3;
  Pairs pairs;
  std::vector<std::string> devices;
  for (const Difference* one : alike) {
    if (one->pair) pairs.push_back(*one->pair);
    if (!one->device.empty()) devices.push_back(one->device);
  }
  if (!pairs.empty()) return pairs_called(pairs);
  if (devices.size() > most_devices_named) return formatted("{} and {} more", devices.front(), devices.size() - 1);
  if (!devices.empty()) return join(devices, ", ");
  return alike.front()->gpus.empty() ? "System" : gpus_called(alike.front()->gpus);
}

// Rounding must not make the two look alike.
std::string distinct_display(const Value& value, const Value& other, Unit unit) {
  const std::string shown = display(value, unit);
  return shown != display(other, unit) ? shown : formatted("{} {}", as_number(value), symbol_of(unit));
}

/// "p2p.read, .write, .atomics"
std::string fields_called(std::vector<std::string> fields, const std::string& family) {
  for (std::string& field : std::span(fields).subspan(1)) {
    if (field != family) field.erase(0, family.size());
  }
  return join(fields, ", ");
}

// A field that differs alike in many places gets one row, and so do related fields that differ alike in one place.
Page difference_table(const Group& group, const std::string& usual_heading, const std::string& heading) {
  Grouping<std::tuple<std::string_view, bool, Value, Value>, const Difference*> by_field;
  for (const Difference& one : group.differences)
    by_field[{one.field, one.device.empty(), one.usual, one.value}].push_back(&one);
  Grouping<std::array<std::string, 4>, std::string> fields_by_row;
  for (const auto& [key, alike] : by_field) {
    const Difference& one = *alike.front();
    const std::string family(one.field.substr(0, one.field.find('.')));
    fields_by_row[{place_of(alike), family, distinct_display(one.usual, one.value, one.unit),
                   distinct_display(one.value, one.usual, one.unit)}]
        .emplace_back(one.field);
  }
  Table table("llll");
  table.add_headings({"Where", "Field", usual_heading, heading});
  for (const auto& [row, fields] : fields_by_row) {
    const auto& [place, family, usual, value] = row;
    table.add_row({{place, Tone::faint}, fields_called(fields, family), usual, {value, Tone::warning}});
  }
  return table.lines();
}

Page groups_view(const std::vector<Group>& groups, const std::vector<std::string>& names, int columns) {
  if (names.size() == 2) return difference_table(groups.back(), names[0], names[1]);
  Page page{{formatted("{} machines in {} groups", names.size(), groups.size()), Tone::title}};
  for (const Group& group : groups) {
    // Outliers are all named, since they are the answer.
    const std::size_t shown =
        group.differences.empty() ? std::min<std::size_t>(group.machines.size(), 5) : group.machines.size();
    std::vector<std::string> members;
    for (std::size_t i = 0; i < shown; ++i) members.push_back(names[group.machines[i]]);
    const std::string others =
        shown < group.machines.size() ? formatted(" and {} more", group.machines.size() - shown) : "";
    const bool is_usual = group.differences.empty();
    const Line lead(formatted("{}, {}: ", is_usual ? "Usual" : "Different", counted(group.machines.size(), "machine")),
                    is_usual ? Tone::good : Tone::warning);
    append_paragraph(page, wrapped(lead, join(members, ", ") + others, columns));
    if (is_usual) continue;
    for (const Line& line : difference_table(group, "Usual", "Here")) page.push_back(line.indented(2));
  }
  return page;
}

}  // namespace

std::vector<std::string> diff_notes(const std::vector<Shortfall>& shortfalls, const std::vector<std::string>& names) {
  std::vector<std::string> notes;
  std::map<std::size_t, std::vector<std::string>> with_few_fields;
  for (const Shortfall& one : shortfalls) {
    const std::string& name = names[one.machine];
    if (one.few_fields) with_few_fields[*one.few_fields].push_back(name);
    if (!one.lacks_gpus()) continue;
    notes.push_back(one.listed_gpus == 0
                        ? formatted("There is no GPU in {}.", name)
                        : formatted("Only {} of the {} GPUs that the driver reported {} in {}.", one.listed_gpus,
                                    one.reported_gpus, one.listed_gpus == 1 ? "is" : "are", name));
  }
  for (const auto& [count, machines] : with_few_fields) {
    const bool concerns_all = machines.size() == names.size() || names.size() == 2;
    notes.push_back(formatted("{} of a GPU could be compared{}. `gpufacts snapshot` saves them all.",
                              count == 0 ? "No field" : "Only " + counted(count, "field"),
                              concerns_all ? "" : " for " + join(machines, ", ")));
  }
  return notes;
}

Page diff_view(const std::vector<Group>& groups, const std::vector<std::string>& notes,
               const std::vector<std::string>& names, int columns) {
  if (groups.size() == 1 && notes.empty())
    return {{formatted("No difference between the {} machines.", names.size()), Tone::good}};
  Page page = groups.size() > 1
                  ? groups_view(groups, names, columns)
                  : wrapped({}, "The comparison is incomplete. What could be compared is equal.", columns);
  Page remarks;
  for (const std::string& note : notes) append(remarks, wrapped({}, note, columns, Tone::warning));
  append_paragraph(page, remarks);
  return page;
}

}  // namespace gpufacts
