#pragma once

#include <cmath>
#include <optional>
#include <utility>

#include "base/format.hpp"
#include "base/time.hpp"
#include "formats/json.hpp"
#include "model/record.hpp"

namespace gpufacts {

/// A place in a document, which knows its path. What is not as asked throws a bad_input Error with that path.
class JsonPart {
 public:
  /// The name must outlive all its parts.
  JsonPart(const Json& json, const char* name) : json_(json), root_(json), name_of_root_(name) {}

  [[nodiscard]] bool has(std::string_view key) const { return json_.find(key) != nullptr; }
  [[nodiscard]] bool is_null() const { return json_.as<std::nullptr_t>() != nullptr; }
  JsonPart operator[](std::string_view key) const {
    const Json* member = json_.find(key);
    if (member == nullptr) refuse(formatted("has no \"{}\"", key));
    return {*member, *this};
  }
  /// Nothing for a member that is absent or null.
  [[nodiscard]] std::optional<JsonPart> find(std::string_view key) const {
    if (json_.as<Json::Object>() == nullptr) refuse("must be an object");
    const Json* member = json_.find(key);
    if (member == nullptr || member->as<std::nullptr_t>() != nullptr) return std::nullopt;
    return JsonPart(*member, *this);
  }
  [[nodiscard]] std::vector<JsonPart> items() const {
    const auto* array = json_.as<Json::Array>();
    if (array == nullptr) refuse("must be a list");
    std::vector<JsonPart> nodes;
    nodes.reserve(array->size());
    for (const Json& item : *array) nodes.push_back({item, *this});
    return nodes;
  }
  [[nodiscard]] double number() const {
    if (json_.as<double>() == nullptr && json_.as<std::int64_t>() == nullptr) refuse("must be a number");
    return as_number(*json_.as<Value>());
  }
  template <class Whole>
  [[nodiscard]] Whole whole() const {
    std::optional<std::int64_t> value;
    if (const auto* integer = json_.as<std::int64_t>()) value = *integer;
    // Tools that rewrite JSON turn 7 into 7.0.
    if (const auto* real = json_.as<double>();
        real != nullptr && *real == std::floor(*real) && std::abs(*real) < 0x1p63)
      value = static_cast<std::int64_t>(*real);
    if (!value || !std::in_range<Whole>(*value)) refuse("must be a whole number");
    return static_cast<Whole>(*value);
  }
  template <class T>
  [[nodiscard]] const T& as(std::string_view kind) const {
    if (json_.as<T>() == nullptr) refuse(formatted("must be {}", kind));
    return *json_.as<T>();
  }
  [[nodiscard]] WallTime time() const {
    const std::optional<WallTime> parsed = parse_utc_timestamp(as<std::string>("text"));
    if (!parsed) refuse("must be a time such as 2026-01-31T09:51:13.997Z");
    return *parsed;
  }
  [[noreturn]] void refuse(std::string_view fault) const {
    std::string path = name_of_root_ + path_within(root_, json_);
    if (path.starts_with('.')) path.erase(0, 1);
    throw Error(ErrorCode::bad_input, formatted("{} {}", path.empty() ? "the document" : path, fault));
  }

 private:
  JsonPart(const Json& json, const JsonPart& outer)
      : json_(json), root_(outer.root_), name_of_root_(outer.name_of_root_) {}

  const Json& json_;
  const Json& root_;
  const char* name_of_root_;
};

}  // namespace gpufacts
