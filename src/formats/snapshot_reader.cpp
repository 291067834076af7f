#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/format.hpp"
#include "formats/saved_limits.hpp"
#include "formats/snapshot_json.hpp"

namespace gpufacts {
namespace {

[[noreturn]] void refuse(const std::string& where, std::string_view fault) {
  throw Error(ErrorCode::bad_input, formatted("{} {}", where.empty() ? "the document" : where, fault));
}

std::string path_of(const std::string& where, std::string_view key) {
  return formatted("{}{}{}", where, where.empty() ? "" : ".", key.substr(0, 100));
}

const Json::Object& members_of(const Json& json, const std::string& where) {
  const auto* members = json.as<Json::Object>();
  if (members == nullptr) refuse(where, "must be an object");
  std::set<std::string_view> seen;
  for (const Json::Member& member : *members) {
    if (!seen.insert(member.key).second) refuse(path_of(where, member.key), "appears twice");
  }
  return *members;
}

const std::string& text_of(const Json* json, const std::string& where) {
  const auto* text = json != nullptr ? json->as<std::string>() : nullptr;
  if (text == nullptr) refuse(where, "must be text");
  return *text;
}

template <class Read>
auto list_of(const Json* json, const std::string& where, std::size_t& rows_left, Read read) {
  std::vector<decltype(read(*json, where))> list;
  if (json == nullptr) return list;
  const auto* items = json->as<Json::Array>();
  if (items == nullptr) refuse(where, "must be a list");
  if (items->size() > rows_left) refuse(where, "has more entries than one machine can have");
  rows_left -= items->size();
  for (const Json& item : *items) list.push_back(read(item, formatted("{}[{}]", where, list.size())));
  return list;
}

Value value_for(const Field& field, const Json& json, const std::string& where) {
  const auto* value = json.as<Value>();
  if (value != nullptr && value->index() == static_cast<std::size_t>(field.type())) return *value;
  // Tools that rewrite JSON turn 700.0 into 700, and large integers into 8.5e10.
  if (field.type() == Type::real && json.as<std::int64_t>() != nullptr) return *value;
  if (const auto* large = std::get_if<std::uint64_t>(&json.content); large != nullptr && field.type() == Type::real) {
    return static_cast<double>(*large);
  }
  const auto* real = json.as<double>();
  if (field.type() == Type::integer && real != nullptr && *real == std::floor(*real) && std::abs(*real) < 0x1p63)
    return *value;
  constexpr std::array expected{"true or false", "a whole number", "a number", "text"};
  refuse(path_of(where, field.name),
         formatted("must be {}, or null", expected[static_cast<std::size_t>(field.type())]));
}

using Reasons = std::map<std::string_view, std::string_view>;

Reasons reasons_in(const Json& json, const std::string& where) {
  Reasons reasons;
  if (const Json* unavailable = json.find("unavailable")) {
    const std::string path = path_of(where, "unavailable");
    for (const auto& [key, reason] : members_of(*unavailable, path))
      reasons[key] = text_of(&reason, path_of(path, key));
  }
  return reasons;
}

Missing reason_for(std::string_view key, const Reasons& reasons) {
  const auto found = reasons.find(key);
  return found == reasons.end() || found->second.empty() ? Missing{Reason::not_in_file} : parse_missing(found->second);
}

bool is_among(std::string_view key, std::initializer_list<std::string_view> keys) {
  return std::find(keys.begin(), keys.end(), key) != keys.end();
}

template <class Row>
Row read_record(const Json& json, const std::string& where, std::initializer_list<std::string_view> lists = {}) {
  const Json::Object& members = members_of(json, where);
  Reasons reasons = reasons_in(json, where);
  const auto field_named = [](std::string_view key) {
    const Field* field = find_field(Row::scope, key);
    return field != nullptr && field->name == key ? field : nullptr;
  };
  Row row;
  for (const auto& [key, value] : members) {
    if (key == "unavailable" || is_among(key, lists)) continue;
    if (const Field* field = field_named(key)) {
      const bool is_null = value.template as<std::nullptr_t>() != nullptr;
      row.put(*field, is_null ? Reading<Value>(reason_for(key, reasons)) : value_for(*field, value, where));
    } else {
      row.unknown_keys.push_back({key, json_text(value, Layout::one_line), std::string(reasons[key])});
    }
    reasons.erase(key);
  }
  for (const auto& [key, reason] : reasons) {
    if (const Field* field = field_named(key)) {
      row.put(*field, reason_for(key, reasons));
    } else if (!is_among(key, lists) && !reason.empty()) {
      row.unknown_keys.push_back({std::string(key), "", std::string(reason)});
    }
  }
  return row;
}

template <class Row>
Row read_plain(const Json& json, const std::string& where) {
  return read_record<Row>(json, where);
}

std::vector<UnknownKey> keys_other_than(std::initializer_list<std::string_view> known, const Json::Object& members) {
  std::vector<UnknownKey> unknown;
  for (const auto& [key, value] : members) {
    if (!is_among(key, known)) unknown.push_back({key, json_text(value, Layout::one_line)});
  }
  return unknown;
}

std::vector<Gpu> read_gpus(const Json* json, const std::string& where, bool are_instances, RowLimits& limits);

/// An instance without an index gets the one given.
Gpu read_gpu(const Json& json, const std::string& path, std::optional<std::size_t> slot, RowLimits& limits) {
  Gpu gpu = read_record<Gpu>(json, path, {"processes", "mig"});
  if (slot) gpu.offer("index", *slot);
  if (gpu.integer("index").value_or(-1) < 0) refuse(path, "needs an index of 0 or more");

  const Json* processes = json.find("processes");
  if (processes != nullptr && processes->as<std::nullptr_t>() != nullptr) {
    gpu.processes = reason_for("processes", reasons_in(json, path));
  } else if (processes != nullptr) {
    gpu.processes = list_of(processes, path_of(path, "processes"), limits.processes, read_plain<Process>);
  }
  gpu.mig = read_gpus(json.find("mig"), path_of(path, "mig"), true, limits);
  if (slot && !gpu.mig.empty()) refuse(path, "is an instance, and cannot hold instances");
  return gpu;
}

std::vector<Gpu> read_gpus(const Json* json, const std::string& where, bool are_instances, RowLimits& limits) {
  std::set<std::int64_t> indices;
  const auto read = [&](const Json& item, const std::string& path) {
    Gpu gpu = read_gpu(item, path, are_instances ? std::optional(indices.size()) : std::nullopt, limits);
    if (!indices.insert(gpu.index()).second) refuse(path, formatted("repeats the index {}", gpu.index()));
    return gpu;
  };
  return list_of(json, where, are_instances ? limits.instances : limits.gpus, read);
}

Pair read_pair(const Json& json, const std::string& where) {
  auto pair = read_record<Pair>(json, where);
  if (!pair["a"] || !pair["b"]) refuse(where, "needs the indices a and b");
  return pair;
}

Problem read_problem(const Json& json, const std::string& where) {
  const Json::Object& members = members_of(json, where);
  const auto text = [&](std::string_view key) { return text_of(json.find(key), path_of(where, key)); };
  return {text("id"), text("message"), text("advice"), keys_other_than({"id", "message", "advice"}, members)};
}

void check_format(const Json& document) {
  const Json* format = document.find("format");
  if (format == nullptr)
    refuse("the JSON", "is not a gpufacts snapshot: it has no \"format\". `gpufacts snapshot` writes one");
  if (const std::string& name = text_of(format, "format"); name != snapshot_format) {
    refuse("the format", formatted("is \"{}\", not \"{}\"", name.substr(0, 100), snapshot_format));
  }
  const Json* version = document.find("version");
  const bool is_number =
      version != nullptr && (version->as<std::int64_t>() != nullptr || version->as<double>() != nullptr);
  const double number = is_number ? as_number(*version->as<Value>()) : 0;
  if (number < 1 || number != std::floor(number)) refuse("version", "must be a whole number from 1 up");
  if (number > snapshot_version) {
    refuse("the snapshot", formatted("is of version {}, newer than the {} that this gpufacts reads: upgrade gpufacts",
                                     number, snapshot_version));
  }
}

}  // namespace

Gpu gpu_in(const JsonPart& part) {
  RowLimits limits;
  return read_gpu(part.json(), part.path(), std::nullopt, limits);
}

Process process_in(const JsonPart& part) { return read_plain<Process>(part.json(), part.path()); }

Snapshot snapshot_from_json(const Json& document) {
  check_format(document);
  const Json::Object& members = members_of(document, "");
  if (document.find("gpus") == nullptr) refuse("the snapshot", "has no \"gpus\"");
  Snapshot snapshot;
  if (const Json* recording = document.find("recording")) snapshot.recording = text_of(recording, "recording");
  if (const Json* system = document.find("system")) snapshot.system = read_record<System>(*system, "system");
  RowLimits limits;
  snapshot.gpus = read_gpus(document.find("gpus"), "gpus", false, limits);
  snapshot.pairs = list_of(document.find("pairs"), "pairs", limits.pairs, read_pair);
  snapshot.other_devices =
      list_of(document.find("other_devices"), "other_devices", limits.other_devices, read_plain<OtherDevice>);
  snapshot.node = {list_of(document.find("rdma_ports"), "rdma_ports", limits.rdma_ports, read_plain<RdmaPort>),
                   list_of(document.find("pci_devices"), "pci_devices", limits.pci_devices, read_plain<PciDevice>)};
  snapshot.problems = list_of(document.find("problems"), "problems", limits.problems, read_problem);
  snapshot.unknown_keys = keys_other_than({"format", "version", "recording", "system", "gpus", "pairs", "other_devices",
                                           "rdma_ports", "pci_devices", "problems"},
                                          members);
  return snapshot;
}

}  // namespace gpufacts
