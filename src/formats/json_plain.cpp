#include "formats/json_plain.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include <gpufacts/error.hpp>

#include "base/text.hpp"
#include "formats/saved_limits.hpp"
#include "model/fields.hpp"

namespace gpufacts {
namespace {

/// Keys that were made to collide would take quadratic time.
constexpr std::size_t most_tries_for_a_slot = 256;

bool is_plain_ascii(std::string_view text) {
  return !has_byte(text, [](char byte) { return int{static_cast<signed char>(byte) < ' '} | int{byte == '\\'}; });
}

/// A key as the text has it, with its colon and the blanks around it.
struct WrittenKey {
  std::string_view text;
  JsonKey key;
};

/// Each step gives false as soon as it meets anything that it does not expect.
class PlainReader {
 public:
  explicit PlainReader(std::string_view text) : rest_(text) {}

  bool document(Json& json) {
    if (!value(json, 0)) return false;
    skip_blanks();
    return rest_.empty();
  }

 private:
  void skip_blanks() {
    std::size_t count = 0;
    const auto is_blank = [](char one) { return one == ' ' || one == '\n' || one == '\r' || one == '\t'; };
    while (count < rest_.size() && is_blank(rest_[count])) ++count;
    rest_.remove_prefix(count);
  }
  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  bool take(char mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }
  bool take_mark(char mark) {
    skip_blanks();
    return take(mark);
  }

  // GCC stops inlining in a unit as large as this folder.
  [[gnu::flatten]] bool value(Json& json, std::size_t depth) {
    skip_blanks();
    if (rest_.empty() || ++count_ > most_nodes) return false;
    switch (rest_.front()) {
      case '{': return depth < deepest_nesting && object(json.content.emplace<Json::Object>(), depth + 1);
      case '[': return depth < deepest_nesting && array(json.content.emplace<Json::Array>(), depth + 1);
      case '"': return string(json.content.emplace<Value>().emplace<std::string>());
      case 't': json.content.emplace<Value>(true); return take("true");
      case 'f': json.content.emplace<Value>(false); return take("false");
      case 'n': return take("null");
      default: return number(json.content.emplace<Value>());
    }
  }

  bool array(Json::Array& items, std::size_t depth) {
    take('[');
    if (take_mark(']')) return true;
    do {
      if (!value(items.emplace_back(), depth)) return false;
    } while (take_mark(','));
    return take_mark(']');
  }

  bool object(Json::Object& members, std::size_t depth) {
    take('{');
    if (take_mark('}')) return true;
    // Neighbours are alike, as a rule, so each key is first taken for that of the last object at this depth.
    std::vector<WrittenKey>& keys = last_keys_[depth - 1];
    members.reserve(keys.size());
    bool has_other_keys = false;
    do {
      const std::size_t place = members.size();
      if (place == keys.size()) keys.emplace_back();
      if (keys[place].text.empty() || !take(keys[place].text)) {
        has_other_keys = true;
        if (!key(keys[place])) return false;
      }
      if (!value(members.emplace_back(keys[place].key).value, depth)) return false;
    } while (take_mark(','));
    // Memory must stay in proportion to the count of values.
    if (2 * members.size() < members.capacity()) members.shrink_to_fit();
    keys.resize(members.size());
    return take_mark('}') && !(has_other_keys && may_repeat_a_key(members));
  }

  bool key(WrittenKey& written) {
    const char* start = rest_.data();
    skip_blanks();
    if (!string(name_) || !take_mark(':')) return false;
    skip_blanks();
    const Field* field = find_field_of_any_scope(name_);
    written = {.text = {start, rest_.data()}, .key = field != nullptr ? JsonKey(*field) : JsonKey(name_)};
    return true;
  }

  bool may_repeat_a_key(const Json::Object& members) {
    // An open table of the keys' hashes, in which 0 is a free slot.
    const std::size_t mask = std::bit_ceil(2 * members.size()) - 1;
    hashes_.assign(mask + 1, 0);
    for (const Json::Member& member : members) {
      const std::size_t hash = std::hash<std::string_view>()(member.key.text()) | 1U;
      std::size_t slot = (hash >> 1U) & mask;
      for (std::size_t tries = 0; hashes_[slot] != 0; slot = (slot + 1) & mask) {
        if (hashes_[slot] == hash || ++tries > most_tries_for_a_slot) return true;
      }
      hashes_[slot] = hash;
    }
    return false;
  }

  bool string(std::string& text) {
    const std::size_t end = rest_.starts_with('"') ? rest_.find('"', 1) : std::string_view::npos;
    if (end == std::string_view::npos) return false;
    const std::string_view inside = rest_.substr(1, end - 1);
    if (!is_plain_ascii(inside)) return escaped_string(text);
    text = inside;
    rest_.remove_prefix(end + 1);
    return true;
  }

  /// The library knows the escapes and UTF-8.
  [[gnu::noinline]] bool escaped_string(std::string& text) try {
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2U : 1U;
    if (end >= rest_.size()) return false;
    text = *parse_any_json(rest_.substr(0, end + 1)).as<std::string>();
    rest_.remove_prefix(end + 1);
    return true;
  } catch (const Error&) {
    return false;
  }

  bool take_digits() {
    std::size_t count = 0;
    while (count < rest_.size() && rest_[count] >= '0' && rest_[count] <= '9') ++count;
    rest_.remove_prefix(count);
    return count > 0;
  }

  bool number(Value& value) {
    const char* start = rest_.data();
    take('-');
    if (!take('0') && !take_digits()) return false;
    const char* end_of_whole = rest_.data();
    if (take('.') && !take_digits()) return false;
    if (take('e') || take('E')) {
      if (!take('-')) take('+');
      if (!take_digits()) return false;
    }
    const char* end = rest_.data();
    return (end == end_of_whole ? std::from_chars(start, end, value.emplace<std::int64_t>())
                                : std::from_chars(start, end, value.emplace<double>()))
               .ec == std::errc();
  }

  std::string_view rest_;
  std::size_t count_ = 0;
  std::string name_;
  std::vector<std::size_t> hashes_;
  /// Of the last object at each depth.
  std::array<std::vector<WrittenKey>, deepest_nesting> last_keys_;
};

}  // namespace

std::optional<Json> parse_plain_json(std::string_view text) {
  Json json;
  return PlainReader(text).document(json) ? std::optional(std::move(json)) : std::nullopt;
}

}  // namespace gpufacts
