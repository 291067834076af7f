#pragma once

#include <optional>

#include "base/text.hpp"
#include "formats/json.hpp"
#include "model/record.hpp"

namespace gpufacts {

/// Builds an object in the shape of all our documents: a missing value is null, with its reason under "unavailable".
class JsonObject {
 public:
  JsonObject() = default;
  /// The opening of a document.
  JsonObject(std::string_view format, int version) { add("format", format).add("version", version); }

  /// Takes a value, a reading or a reason.
  template <class T>
  JsonObject& add(std::string_view key, const T& value) {
    return add_reading(key, to_value(value));
  }
  JsonObject& add(std::string_view key, Json value);
  JsonObject& add(std::string_view key, Json::Array items) { return add(key, Json{std::move(items)}); }
  /// For a null that needs no reason.
  template <class T>
  JsonObject& add_or_null(std::string_view key, const std::optional<T>& value) {
    return value ? add(key, *value) : add(key, Json{});
  }
  JsonObject& add(const Record& record);
  JsonObject& add(const std::vector<UnknownKey>& unknown_keys);

  /// With "unavailable" even where that is empty.
  Json with_reasons();
  /// With "unavailable" only where something is.
  Json done();

 private:
  JsonObject& add_reading(std::string_view key, const Reading<Value>& reading);

  void put_reading(JsonKey key, const Reading<Value>& reading);

  Json::Object members_;
  Json::Object reasons_;
};

template <class Items, class Convert>
Json::Array json_array(const Items& items, Convert convert) {
  Json::Array array;
  array.reserve(items.size());
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

inline Json text_json(const std::string& text) { return {Value(valid_utf8(text))}; }

/// For add_or_null.
inline std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(valid_utf8(text));
}

}  // namespace gpufacts
