#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <gpufacts/reading.hpp>

namespace gpufacts {

struct Field;

/// Most keys of a large document are the names of fields, and those are not copied.
class JsonKey {
 public:
  JsonKey(std::string text = {}) : text_(std::move(text)) {}
  JsonKey(const char* text) : text_(text) {}
  explicit JsonKey(const Field& field) : field_(&field) {}

  [[nodiscard]] std::string_view text() const;
  /// A field of that name, of any scope. It may be null although there is one.
  [[nodiscard]] const Field* field() const { return field_; }

 private:
  const Field* field_ = nullptr;
  std::string text_;
};

// A template, since Clang needs it complete as soon as Json is.
template <class Node>
struct JsonMember {
  JsonMember(JsonKey its_key, Node its_value) : key(std::move(its_key)), value(std::move(its_value)) {}
  explicit JsonMember(const JsonKey& its_key) : key(its_key) {}

  JsonKey key;
  Node value;
};

/// A JSON value whose objects keep their order. It keeps the JSON library's heavy header in one file.
struct Json {
  using Array = std::vector<Json>;
  using Member = JsonMember<Json>;
  using Object = std::vector<Member>;

  std::variant<std::nullptr_t, Value, std::uint64_t, Array, Object> content = nullptr;

  /// Null where it is something else.
  template <class T>
  [[nodiscard]] const T* as() const {
    if constexpr (std::is_same_v<T, Array> || std::is_same_v<T, Object> || std::is_same_v<T, Value> ||
                  std::is_null_pointer_v<T>) {
      return std::get_if<T>(&content);
    } else {
      return std::get_if<T>(std::get_if<Value>(&content));
    }
  }
  [[nodiscard]] const Json* find(std::string_view key) const;
};

/// Throws a bad_input Error that says where the text goes wrong. An object must not repeat a key.
Json parse_json(std::string_view text);
/// Such as ".gpus[0].name". Empty for the whole itself. It searches, so it is for errors.
std::string path_within(const Json& whole, const Json& part);

enum class Layout {
  indented,
  one_line,
  compact_rows,  ///< Indented, but each item of a deeply nested list has one line.
};
/// Pure ASCII, so that no control character can reach a terminal. There is no line end after it.
std::string json_text(const Json& json, Layout layout = Layout::indented);
/// The length of that text, without the memory for it.
std::size_t json_size(const Json& json, Layout layout);

}  // namespace gpufacts
