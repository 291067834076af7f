#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/format.hpp"
#include "formats/json_part.hpp"
#include "formats/saved_limits.hpp"
#include "formats/snapshot_json.hpp"

namespace gpufacts {
namespace {

const Json::Object& members_of(const JsonPart& part) { return part.as<Json::Object>("an object"); }

std::optional<JsonPart> member_of(const JsonPart& part, std::string_view key) {
  return part.has(key) ? std::optional(part[key]) : std::nullopt;
}

template <class Read>
auto list_of(const std::optional<JsonPart>& part, std::size_t& rows_left, Read read) {
  std::vector<decltype(read(*part))> list;
  if (!part) return list;
  const std::size_t count = part->as<Json::Array>("a list").size();
  if (count > rows_left) part->refuse("has more entries than one machine can have");
  rows_left -= count;
  for (const JsonPart& item : part->items()) list.push_back(read(item));
  return list;
}

// It runs for each field of a file, and GCC stops inlining in a unit as large as this folder.
[[gnu::flatten]] Reading<Value> value_for(const Field& field, const Json& json, const JsonPart& record) {
  const auto* value = json.as<Value>();
  if (value != nullptr && value->index() == static_cast<std::size_t>(field.type())) return *value;
  if (json.as<std::nullptr_t>() != nullptr) return Reason::not_in_file;
  // Tools that rewrite JSON turn 700.0 into 700, and large integers into 8.5e10.
  if (field.type() == Type::real && json.as<std::int64_t>() != nullptr) return *value;
  if (const auto* large = std::get_if<std::uint64_t>(&json.content); large != nullptr && field.type() == Type::real) {
    return Value(static_cast<double>(*large));
  }
  const auto* real = json.as<double>();
  if (field.type() == Type::integer && real != nullptr && *real == std::floor(*real) && std::abs(*real) < 0x1p63)
    return *value;
  constexpr std::array expected{"true or false", "a whole number", "a number", "text"};
  record[field.name].refuse(formatted("must be {}, or null", expected[static_cast<std::size_t>(field.type())]));
}

Missing missing_for(std::string_view reason) {
  return reason.empty() ? Missing{Reason::not_in_file} : parse_missing(reason);
}

/// Calls the function with each key under "unavailable", and its reason.
void for_each_reason(const JsonPart& record, const auto& visit) {
  const std::optional<JsonPart> unavailable = member_of(record, "unavailable");
  if (!unavailable) return;
  for (const auto& [key, reason] : members_of(*unavailable)) {
    // A look-up for each key would take quadratic time.
    if (reason.template as<std::string>() == nullptr) (*unavailable)[key.text()].refuse("must be text");
    visit(key, *reason.template as<std::string>());
  }
}

bool is_among(const JsonKey& key, std::initializer_list<std::string_view> keys) {
  return std::find(keys.begin(), keys.end(), key.text()) != keys.end();
}

/// By its exact name, and not by an alias.
const Field* field_for(Scope scope, const JsonKey& key) {
  if (key.field() != nullptr && key.field()->scope == scope) return key.field();
  const Field* field = find_field(scope, key.text());
  return field != nullptr && field->name == key.text() ? field : nullptr;
}

template <class Row>
Row read_record(const JsonPart& part, std::initializer_list<std::string_view> lists = {}) {
  const Json::Object& members = members_of(part);
  Row row;
  row.reserve(std::min(members.size(), field_table.size()));
  std::map<std::string_view, std::size_t> places_of_unknown;
  for (const auto& [key, value] : members) {
    if (const Field* field = field_for(Row::scope, key)) {
      row.put(*field, value_for(*field, value, part));
    } else if (key.text() != "unavailable" && !is_among(key, lists)) {
      places_of_unknown[key.text()] = row.unknown_keys.size();
      row.unknown_keys.push_back({std::string(key.text()), json_text(value, Layout::one_line)});
    }
  }
  for_each_reason(part, [&](const JsonKey& key, const std::string& reason) {
    if (const Field* field = field_for(Row::scope, key)) {
      const Reading<Value>& reading = row.get(*field);
      if (!reading && !reading.is(Reason::implausible)) row.put(*field, missing_for(reason));
    } else if (const auto place = places_of_unknown.find(key.text()); place != places_of_unknown.end()) {
      row.unknown_keys[place->second].reason = reason;
    } else if (!is_among(key, lists) && !reason.empty()) {
      row.unknown_keys.push_back({std::string(key.text()), "", reason});
    }
  });
  return row;
}

template <class Row>
Row read_plain(const JsonPart& part) {
  return read_record<Row>(part);
}

std::vector<UnknownKey> keys_other_than(std::initializer_list<std::string_view> known, const Json::Object& members) {
  std::vector<UnknownKey> unknown;
  for (const auto& [key, value] : members) {
    if (!is_among(key, known)) unknown.push_back({std::string(key.text()), json_text(value, Layout::one_line)});
  }
  return unknown;
}

std::vector<Gpu> read_gpus(const std::optional<JsonPart>& list, bool are_instances, RowLimits& limits);

/// An instance without an index gets the one given.
Gpu read_gpu(const JsonPart& part, std::optional<std::size_t> slot, RowLimits& limits) {
  Gpu gpu = read_record<Gpu>(part, {"processes", "mig"});
  if (slot) gpu.offer("index", *slot);
  if (gpu.integer("index").value_or(-1) < 0) part.refuse("needs an index of 0 or more");

  const std::optional<JsonPart> processes = member_of(part, "processes");
  if (processes && processes->is_null()) {
    gpu.processes = Reason::not_in_file;
    for_each_reason(part, [&](const JsonKey& key, const std::string& reason) {
      if (key.text() == "processes") gpu.processes = missing_for(reason);
    });
  } else if (processes) {
    gpu.processes = list_of(processes, limits.processes, read_plain<Process>);
  }
  gpu.mig = read_gpus(member_of(part, "mig"), true, limits);
  if (slot && !gpu.mig.empty()) part.refuse("is an instance, and cannot hold instances");
  return gpu;
}

std::vector<Gpu> read_gpus(const std::optional<JsonPart>& list, bool are_instances, RowLimits& limits) {
  std::set<std::int64_t> indices;
  const auto read = [&](const JsonPart& item) {
    Gpu gpu = read_gpu(item, are_instances ? std::optional(indices.size()) : std::nullopt, limits);
    if (!indices.insert(gpu.index()).second) item.refuse(formatted("repeats the index {}", gpu.index()));
    return gpu;
  };
  return list_of(list, are_instances ? limits.instances : limits.gpus, read);
}

Pair read_pair(const JsonPart& part) {
  auto pair = read_record<Pair>(part);
  if (!pair["a"] || !pair["b"]) part.refuse("needs the indices a and b");
  return pair;
}

Problem read_problem(const JsonPart& part) {
  const Json::Object& members = members_of(part);
  const auto text = [&](std::string_view key) { return part[key].as<std::string>("text"); };
  return {text("id"), text("message"), text("advice"), keys_other_than({"id", "message", "advice"}, members)};
}

/// Its path is its key alone.
std::optional<JsonPart> section_of(const Json& document, const char* key) {
  const Json* section = document.find(key);
  return section != nullptr ? std::optional(JsonPart(*section, key)) : std::nullopt;
}

void check_format(const Json& document) {
  const JsonPart whole(document, "the JSON");
  const std::optional<JsonPart> format = section_of(document, "format");
  if (!format) whole.refuse("is not a gpufacts snapshot: it has no \"format\". `gpufacts snapshot` writes one");
  if (const auto& name = format->as<std::string>("text"); name != snapshot_format)
    whole.refuse(formatted("has the format \"{}\", not \"{}\"", name.substr(0, 100), snapshot_format));
  const std::optional<JsonPart> version = section_of(document, "version");
  if (!version) whole.refuse("has no \"version\"");
  const double number = version->number();
  if (number < 1 || number != std::floor(number)) version->refuse("must be a whole number from 1 up");
  if (number > snapshot_version) {
    whole.refuse(formatted("is of version {}, newer than the {} that this gpufacts reads: upgrade gpufacts", number,
                           snapshot_version));
  }
}

}  // namespace

Gpu gpu_in(const JsonPart& part) {
  RowLimits limits;
  return read_gpu(part, std::nullopt, limits);
}

Process process_in(const JsonPart& part) { return read_plain<Process>(part); }

Snapshot snapshot_from_json(const Json& document) {
  check_format(document);
  const JsonPart whole(document, "the snapshot");
  if (!whole.has("gpus")) whole.refuse("has no \"gpus\"");
  const auto section = [&](const char* key) { return section_of(document, key); };
  Snapshot snapshot;
  if (const auto recording = section("recording")) snapshot.recording = recording->as<std::string>("text");
  if (const auto system = section("system")) snapshot.system = read_record<System>(*system);
  RowLimits limits;
  snapshot.gpus = read_gpus(section("gpus"), false, limits);
  snapshot.pairs = list_of(section("pairs"), limits.pairs, read_pair);
  snapshot.other_devices = list_of(section("other_devices"), limits.other_devices, read_plain<OtherDevice>);
  snapshot.node = {list_of(section("rdma_ports"), limits.rdma_ports, read_plain<RdmaPort>),
                   list_of(section("pci_devices"), limits.pci_devices, read_plain<PciDevice>)};
  snapshot.problems = list_of(section("problems"), limits.problems, read_problem);
  snapshot.unknown_keys = keys_other_than({"format", "version", "recording", "system", "gpus", "pairs", "other_devices",
                                           "rdma_ports", "pci_devices", "problems"},
                                          members_of(whole));
  return snapshot;
}

}  // namespace gpufacts
