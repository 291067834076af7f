#include "formats/json_object.hpp"

namespace gpufacts {

JsonObject& JsonObject::add(std::string_view key, Json value) {
  members_.push_back({std::string(key), std::move(value)});
  return *this;
}

JsonObject& JsonObject::add_reading(std::string_view key, const Reading<Value>& reading) {
  put_reading(std::string(key), reading);
  return *this;
}

void JsonObject::put_reading(JsonKey key, const Reading<Value>& reading) {
  if (!reading) reasons_.emplace_back(key, Json{Value(reading.missing().text())});
  members_.emplace_back(std::move(key), reading ? Json{*reading} : Json{});
}

JsonObject& JsonObject::add(const Record& record) {
  for (const Record::Entry& entry : record.entries()) put_reading(JsonKey(*entry.field), entry.reading);
  return add(record.unknown_keys);
}

JsonObject& JsonObject::add(const std::vector<UnknownKey>& unknown_keys) {
  for (const UnknownKey& key : unknown_keys) {
    if (!key.json.empty()) add(key.name, parse_json(key.json));
    if (!key.reason.empty()) reasons_.push_back({key.name, {Value(key.reason)}});
  }
  return *this;
}

Json JsonObject::with_reasons() {
  add("unavailable", Json{std::move(reasons_)});
  return {std::move(members_)};
}

Json JsonObject::done() { return reasons_.empty() ? Json{std::move(members_)} : with_reasons(); }

}  // namespace gpufacts
