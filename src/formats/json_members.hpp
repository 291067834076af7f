#pragma once

#include <array>
#include <concepts>

#include "base/secrets.hpp"
#include "formats/json_object.hpp"
#include "formats/json_table.hpp"
#include "formats/saved_limits.hpp"
#include "model/phase.hpp"

// A struct lists its keys once, for writing and for reading:
//
//   void members(auto& io, MaybeConst<TimeSpan> auto& span) {
//     io("start", span.start);
//     io("end", span.end);
//   }
//
// A number must be in the file. Any other member that is absent or null is empty, or missing with its reason.
namespace gpufacts {

template <class T, class Plain>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Plain>;

/// The id of each value of an enum that counts from 0, and an empty one after the last.
template <class Enum>
using IdOf = std::string_view (*)(Enum);

/// For a struct that counts as empty while all its members are.
template <class T>
inline constexpr bool is_left_out_when_blank = std::is_same_v<T, LaunchShape>;

class MemberWriter {
 public:
  /// Scripts find every key in every row. What only gpufacts reads is shorter without the empty ones.
  enum class Empty { as_null, left_out };

  explicit MemberWriter(JsonObject& object, Empty empty = Empty::as_null) : object_(object), empty_(empty) {}

  template <class T>
  void operator()(std::string_view key, const T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      if (value.empty()) return absent(key);
    } else if constexpr (std::is_same_v<T, bool> || requires { value.empty(); }) {
      if (empty_ == Empty::left_out && is_empty(value)) return;
    } else if constexpr (is_left_out_when_blank<T>) {
      if (empty_ == Empty::left_out && value == T{}) return;
    }
    object_.add(key, encoded(value));
  }
  template <class T>
  void operator()(std::string_view key, const std::optional<T>& value) {
    value ? (*this)(key, *value) : absent(key);
  }
  template <class T>
  void operator()(std::string_view key, const Reading<T>& value) {
    value.has_value() ? object_.add(key, encoded(*value)) : object_.add(key, value.missing());
  }
  /// For a number whose absence has only one reason.
  void or_reason(std::string_view key, const std::optional<double>& value, std::string_view why) {
    if (value || empty_ == Empty::left_out) return (*this)(key, value);
    object_.add(key, Missing{Reason::no_data, std::string(why)});
  }
  void or_zero(std::string_view key, auto value) {
    if (value != 0) (*this)(key, value);
  }
  void absent(std::string_view key) {
    if (empty_ == Empty::as_null) object_.add(key, Json{});
  }

  /// For a time or a share, which rounding may have taken just below 0.
  void amount(std::string_view key, double value) { (*this)(key, std::max(0.0, value)); }
  void percent(std::string_view key, double share) { amount(key, 100 * share); }
  void percent(std::string_view key, const std::optional<double>& share) { share ? percent(key, *share) : absent(key); }
  void percent(std::string_view key, const Reading<double>& share) {
    (*this)(key, share.map([](double part) { return 100 * part; }));
  }
  /// Text that may quote a command or a line of source.
  template <class Text>
  void quoting(std::string_view key, const Text& text) {
    (*this)(key, text);
  }
  template <class Enum>
  void choice(std::string_view key, Enum value, IdOf<Enum> id, std::optional<std::type_identity_t<Enum>> = {}) {
    object_.add(key, id(value));
  }
  template <class Rows>
  void table(std::string_view key, const Rows& rows) {
    if (rows.empty()) return;
    TableWriter table;
    for (const auto& row : rows) {
      table.next_row();
      columns(table, row);
    }
    object_.add(key, table.done());
  }

 private:
  static bool is_empty(bool flag) { return !flag; }
  static bool is_empty(const auto& items) { return items.empty(); }

  template <class T>
  [[nodiscard]] Json encoded(const T& value) const {
    if constexpr (std::is_same_v<T, std::string>) {
      return text_json(value);
    } else if constexpr (std::is_arithmetic_v<T>) {
      return {*to_value(value)};
    } else if constexpr (requires { value.begin(); }) {
      return {json_array(value, [&](const auto& item) { return encoded(item); })};
    } else {
      JsonObject object;
      MemberWriter writer(object, empty_);
      members(writer, value);
      return object.done();
    }
  }

  JsonObject& object_;
  Empty empty_;
};

/// Throws a bad_input Error with the path of what is wrong.
class MemberReader {
 public:
  /// All the readers of one document draw on one count of rows.
  MemberReader(const JsonPart& part, std::size_t& table_rows_left) : part_(part), rows_left_(table_rows_left) {}

  [[nodiscard]] const JsonPart& part() const { return part_; }
  [[nodiscard]] MemberReader inside(const JsonPart& part) const { return {part, rows_left_}; }
  /// The objects of a list, which may be absent.
  [[nodiscard]] std::vector<MemberReader> items(std::string_view key) const {
    std::vector<MemberReader> readers;
    if (const auto list = part_.find(key)) {
      for (const JsonPart& item : list->items()) readers.push_back(inside(item));
    }
    return readers;
  }
  [[nodiscard]] Missing why_missing(std::string_view key) const {
    const auto reasons = part_.find("unavailable");
    const auto reason = reasons ? reasons->find(key) : std::nullopt;
    return reason ? parse_missing(reason->as<std::string>("text")) : Missing{Reason::not_in_file};
  }
  template <class T>
  [[nodiscard]] T get(std::string_view key) const {
    T value{};
    (*this)(key, value);
    return value;
  }

  template <class T>
  void operator()(std::string_view key, T& value) const {
    constexpr bool is_required = std::is_arithmetic_v<T> && !std::is_same_v<T, bool>;
    const std::optional<JsonPart> member = part_.find(key);
    if (member || is_required) decode(member ? *member : part_[key], value);
  }
  template <class T>
  void operator()(std::string_view key, std::optional<T>& value) const {
    if (part_.find(key)) value = get<T>(key);
  }
  template <class T>
  void operator()(std::string_view key, Reading<T>& value) const {
    value = part_.find(key) ? Reading<T>(get<T>(key)) : why_missing(key);
  }
  void or_reason(std::string_view key, std::optional<double>& value, std::string_view) const { (*this)(key, value); }
  template <class Number>
  void or_zero(std::string_view key, Number& value) const {
    value = get<std::optional<Number>>(key).value_or(0);
  }
  void absent(std::string_view) const {}

  void amount(std::string_view key, double& value) const {
    (*this)(key, value);
    if (value < 0) part_[key].refuse("must not be negative");
  }
  void percent(std::string_view key, double& share) const {
    amount(key, share);
    share /= 100;
  }
  void percent(std::string_view key, std::optional<double>& share) const {
    if (part_.find(key)) percent(key, share.emplace());
  }
  void percent(std::string_view key, Reading<double>& share) const {
    share = get<Reading<double>>(key).map([](double part) { return part / 100; });
  }
  template <class Text>
  void quoting(std::string_view key, Text& text) const {
    text = mask_secrets(get<Text>(key));
  }
  /// An id that only a later release knows is taken for the last argument, where there is one.
  template <class Enum>
  void choice(std::string_view key, Enum& value, IdOf<Enum> id,
              std::optional<std::type_identity_t<Enum>> otherwise = {}) const {
    const auto name = get<std::string>(key);
    std::size_t count = 0;
    for (value = Enum{}; !id(value).empty(); value = static_cast<Enum>(++count)) {
      if (id(value) == name) return;
    }
    std::vector<std::string> known;
    while (known.size() < count) known.emplace_back(id(static_cast<Enum>(known.size())));
    if (!otherwise || name.empty()) part_[key].refuse("must be one of " + join(known, ", "));
    value = *otherwise;
  }
  template <class Rows>
  void table(std::string_view key, Rows& rows) const {
    if (!part_.find(key)) return;
    TableReader table(part_[key]);
    if (table.rows() > rows_left_) part_[key].refuse("has more rows than one file may hold");
    rows_left_ -= table.rows();
    rows.resize(table.rows());
    for (auto& row : rows) {
      columns(table, row);
      table.next_row();
    }
  }

 private:
  template <class T>
  void decode(const JsonPart& part, T& value) const {
    if constexpr (std::is_same_v<T, std::string>) {
      value = part.as<std::string>("text");
    } else if constexpr (std::is_same_v<T, bool>) {
      value = part.as<bool>("true or false");
    } else if constexpr (std::is_integral_v<T>) {
      value = part.whole<T>();
    } else if constexpr (std::is_floating_point_v<T>) {
      value = bounded(part.number(), part);
    } else {
      MemberReader reader = inside(part);
      members(reader, value);
    }
  }
  template <class T>
  void decode(const JsonPart& part, std::vector<T>& items) const {
    items.clear();
    for (const JsonPart& item : part.items()) decode(item, items.emplace_back());
  }
  template <class T, std::size_t Size>
  void decode(const JsonPart& part, std::array<T, Size>& items) const {
    const std::vector<JsonPart> parts = part.items();
    if (parts.size() != Size) part.refuse(formatted("must have {} items", Size));
    for (std::size_t i = 0; i < Size; ++i) decode(parts[i], items.at(i));
  }
  template <class Key, class T>
  void decode(const JsonPart& part, std::map<Key, T>& map) const {
    std::vector<std::pair<Key, T>> entries;
    decode(part, entries);
    map = {entries.begin(), entries.end()};
  }

  JsonPart part_;
  std::size_t& rows_left_;
};

/// A map's entry, which is written from a pair with a constant key and read into one without.
template <class T, class Key, class Mapped>
concept EntryOf = MaybeConst<T, std::pair<const Key, Mapped>> || MaybeConst<T, std::pair<Key, Mapped>>;

}  // namespace gpufacts
