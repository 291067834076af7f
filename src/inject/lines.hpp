#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <string>
#include <unordered_map>

#include "model/tracer_protocol.hpp"

namespace gpufacts::inject {

inline std::int64_t steady_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Records of the protocol, in the making: lines.begin("device").add("id", 0).end_with("GPU-0a1b").
class Lines {
 public:
  Lines& begin(std::string_view kind) {
    text_ += kind;
    return *this;
  }
  template <class Number>
  Lines& add(std::string_view key, Number number) {
    add_key(key);
    add_number(static_cast<std::int64_t>(number));
    return *this;
  }
  template <class Numbers>
  Lines& add_list(std::string_view key, const Numbers& numbers) {
    add_key(key);
    for (const auto number : numbers) {
      if (text_.back() != '=') text_ += ',';
      add_number(static_cast<std::int64_t>(number));
    }
    return *this;
  }
  /// Its blanks become underscores.
  Lines& add_word(std::string_view key, std::string_view word) {
    add_key(key);
    for (const char letter : word.substr(0, longest_text)) text_ += letter == '\n' || letter == ' ' ? '_' : letter;
    return *this;
  }
  void end() {
    text_ += '\n';
    ++count_;
  }
  void end_with(std::string_view text) {
    add_key("text");
    for (const char letter : text.substr(0, longest_text)) text_ += letter == '\n' ? ' ' : letter;
    end();
  }

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::size_t count() const { return count_; }

 private:
  static constexpr std::size_t longest_text = 2048;

  void add_key(std::string_view key) { text_.append(1, ' ').append(key).append(1, '='); }
  void add_number(std::int64_t number) {
    std::array<char, 24> digits{};
    text_.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  }

  std::string text_;
  std::size_t count_ = 0;
};

/// Of the bytes of these values, which must have no padding.
template <class... Values>
std::size_t hash_of(const Values&... values) {
  std::array<char, (sizeof(Values) + ...)> bytes{};
  char* end = bytes.data();
  ((end = std::copy_n(reinterpret_cast<const char*>(&values), sizeof values, end)), ...);
  return std::hash<std::string_view>()({bytes.data(), bytes.size()});
}

/// Numbers things by their hashes, so that each is sent once. Beyond the limit, they get 0.
class Ids {
 public:
  struct Id {
    std::uint32_t number;
    bool is_new;
  };

  Id of(std::size_t hash, std::uint32_t limit = protocol::most_ids) {
    if (const auto known = numbers_.find(hash); known != numbers_.end()) return {known->second, false};
    const auto number = static_cast<std::uint32_t>(numbers_.size() + 1);
    if (number >= limit) return {0, false};
    numbers_.emplace(hash, number);
    return {number, true};
  }

 private:
  std::unordered_map<std::size_t, std::uint32_t> numbers_;
};

}  // namespace gpufacts::inject
