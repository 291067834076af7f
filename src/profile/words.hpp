#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "base/text.hpp"

namespace gpufacts::profile {

/// Reads a tracer's line from left to right.
class Words {
 public:
  explicit Words(std::string_view text) : text_(text) {}

  std::string_view word() {
    const std::string_view word = text_.substr(0, text_.find(' '));
    text_.remove_prefix(std::min(text_.size(), word.size() + 1));
    return word;
  }
  std::int64_t number() {
    const auto number = parse_integer(word());
    is_sound_ &= number.has_value();
    return number.value_or(0);
  }
  /// Its lowest 32 bits.
  std::uint32_t id() { return static_cast<std::uint32_t>(number()); }
  std::string_view rest() { return std::exchange(text_, {}); }

  [[nodiscard]] bool has_more() const { return !text_.empty(); }
  /// Whether each number was one.
  [[nodiscard]] bool is_sound() const { return is_sound_; }

 private:
  std::string_view text_;
  bool is_sound_ = true;
};

}  // namespace gpufacts::profile
