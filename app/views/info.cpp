#include "views/info.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "terminal/table.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {

struct InfoRow {
  std::string_view label;
  Reading<std::string> value;
};

struct InfoGroup {
  std::string_view title;
  std::vector<InfoRow> rows{};
  bool is_from_cuda = false;
};

struct Section {
  std::string subject;
  std::string name;
  std::vector<InfoGroup> groups;
};

// Launch limits are needed to the byte.
std::string exact_display(const Value& value, const Field& field) {
  const bool is_rounded = field.unit == Unit::bytes && field.is(from_cuda) && as_number(value) >= 1024;
  const std::string shown = display(value, field.unit);
  return is_rounded ? formatted("{} ({} bytes)", shown, std::get<std::int64_t>(value)) : shown;
}

using Filter = std::function<bool(const Field&, const Reading<Value>&)>;

std::vector<InfoGroup> groups_of(const Record& record, const Filter& is_shown) {
  std::vector<InfoGroup> groups;
  for (const auto& [field, reading] : record.entries()) {
    if (!is_shown(*field, reading)) continue;
    if (groups.empty() || groups.back().title != field->group)
      groups.push_back({.title = field->group, .is_from_cuda = true});
    groups.back().is_from_cuda &= field->is(from_cuda);
    groups.back().rows.push_back(
        {field->label, reading.map([field = field](const Value& value) { return exact_display(value, *field); })});
  }
  return groups;
}

// Where CUDA cannot see a GPU, one line says so in place of 150.
void fold_absent_cuda(std::vector<InfoGroup>& groups, const Gpu& gpu) {
  const auto is_cuda = [](const InfoGroup& group) { return group.is_from_cuda; };
  for (const InfoGroup& group : groups) {
    if (is_cuda(group) &&
        std::any_of(group.rows.begin(), group.rows.end(), [](const InfoRow& row) { return row.value.has_value(); }))
      return;
  }
  if (std::erase_if(groups, is_cuda) > 0) groups.push_back({"CUDA", {{"All attributes", gpu.shown("cuda.warp_size")}}});
}

void add_gpu_sections(std::vector<Section>& sections, const Gpu& gpu, const FieldSet& fields) {
  const auto is_known = [&](const Field& field, const Reading<Value>& reading) {
    return fields.has(field) && reading.has_value();
  };
  const auto applies = [&](const Field& field, const Reading<Value>& reading) {
    return fields.has(field) && !field.is(of_instances) && (reading.has_value() || !field.is(detail));
  };
  const std::string subject = formatted("GPU {}", gpu.index());
  Section section{subject, gpu_name(gpu), groups_of(gpu, gpu.fault() ? Filter(is_known) : Filter(applies))};
  if (const auto fault = gpu.fault()) section.groups.push_back({"Not read", {{"All other fields", *fault}}});
  fold_absent_cuda(section.groups, gpu);
  sections.push_back(std::move(section));
  for (const Gpu& instance : gpu.mig) {
    sections.push_back(
        {formatted("{} MIG {}", subject, instance.index()), gpu_name(instance), groups_of(instance, is_known)});
  }
}

Section pair_section(const Pair& pair, const FieldSet& fields) {
  InfoGroup group{"Pair"};
  for (const Field& field : std::array<PairKey, 2>{"path", "ancestor"}) {
    if (fields.has(field))
      group.rows.push_back(
          {field.label, pair.get(field).map([](const Value& value) { return std::get<std::string>(value); })});
  }
  for (const PairKey key : std::array<PairKey, 2>{"p2p.read", "p2p.write"}) {
    const Field& field = key;
    const auto answer = pair.flag(key).map(
        [&](bool allowed) { return allowed ? "yes" : "no: " + value_or_reason(pair.text("p2p.status")); });
    if (fields.has(field)) group.rows.push_back({field.label, answer});
  }
  return {formatted("GPU {} and GPU {}", *pair.integer("a"), *pair.integer("b")), "", {group}};
}

std::vector<Section> sections_of(const Snapshot& snapshot, const FieldSet& fields) {
  const auto is_wanted = [&](const Field& field, const Reading<Value>&) { return fields.has(field); };
  System system = snapshot.system;
  if (system["cuda_runtime_version"].is(Reason::not_supported)) system.set("cuda_runtime_version", "none");
  std::vector<Section> sections{{"System", "", groups_of(system, is_wanted)}};
  for (const Gpu& gpu : snapshot.gpus) add_gpu_sections(sections, gpu, fields);
  for (const Pair& pair : snapshot.pairs) {
    if (fields.overlaps(FieldSet::of(Scope::pair))) sections.push_back(pair_section(pair, fields));
  }
  for (const OtherDevice& device : snapshot.other_devices)
    sections.push_back({"Other device", "", groups_of(device, is_wanted)});
  return sections;
}

Page group_lines(const InfoGroup& group, int indent, int columns) {
  int value_column = 32;
  for (const InfoRow& row : group.rows)
    value_column = std::max(value_column, indent + static_cast<int>(row.label.size()) + 2);
  Page page;
  for (const InfoRow& row : group.rows) {
    Line lead = Line(row.label).indented(indent).pad_to(value_column);
    if (value_column + 16 > columns) page.push_back(std::exchange(lead, Line().pad_to(indent + 2)));
    append(page, wrapped(lead, value_or_reason(row.value), columns, row.value ? Tone::accent : Tone::faint));
  }
  return page;
}

}  // namespace

FieldSet info_fields(bool with_topology, bool with_p2p) {
  // Only Windows has it, and so it is shown only where it is known.
  FieldSet fields{"driver_model.current"};
  for (const Field& field : field_table) {
    if (!field.is(detail | live) && field.scope != Scope::process && field.scope != Scope::pair) fields.add(field);
  }
  if (with_topology) fields.add<Scope::pair>({"a", "b", "path", "ancestor"});
  if (with_p2p) fields.add<Scope::pair>({"a", "b", "p2p.read", "p2p.write", "p2p.status"});
  return fields;
}

Page info_view(const Snapshot& snapshot, const FieldSet& fields, int columns) {
  Page page;
  for (const Section& section : sections_of(snapshot, fields)) {
    append_paragraph(page, wrapped({}, section.name.empty() ? section.subject : section.subject + ": " + section.name,
                                   columns, Tone::label));
    const bool has_titles = section.groups.size() > 1;
    for (const InfoGroup& group : section.groups) {
      if (has_titles) page.push_back(Line(group.title, Tone::title).indented(2));
      append(page, group_lines(group, has_titles ? 4 : 2, columns));
    }
  }
  return page;
}

Page filtered_info_view(const Snapshot& snapshot, const FieldSet& fields, std::string_view text) {
  const std::string wanted = lower(text);
  Table table("llll");
  for (const Section& section : sections_of(snapshot, fields)) {
    for (const InfoGroup& group : section.groups) {
      const std::string_view title = section.groups.size() > 1 ? group.title : "";
      for (const InfoRow& row : group.rows) {
        const std::string value = value_or_reason(row.value);
        if (!contains(lower(formatted("{} {} {}", title, row.label, value)), wanted)) continue;
        table.add_row({{section.subject, Tone::faint},
                       {title, Tone::faint},
                       row.label,
                       {value, row.value ? Tone::accent : Tone::faint}});
      }
    }
  }
  return table.lines();
}

}  // namespace gpufacts
