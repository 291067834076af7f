#pragma once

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

/// Lines of the protocol, in the making.
class Lines {
 public:
  template <class... Words>
  void add(protocol::Line kind, const Words&... words) {
    begin(kind);
    (add_word(words), ...);
    end();
  }

  void begin(protocol::Line kind) { text_ += static_cast<char>(kind); }
  void add_word(std::string_view word) {
    constexpr std::size_t longest_word = 2048;
    text_ += ' ';
    for (const char letter : word.substr(0, longest_word)) text_ += letter == '\n' ? ' ' : letter;
  }
  void add_word(std::int64_t number) {
    std::array<char, 24> digits{' '};
    text_.append(digits.data(), std::to_chars(digits.data() + 1, digits.data() + digits.size(), number).ptr);
  }
  void end() {
    text_ += '\n';
    ++count_;
  }

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] std::size_t count() const { return count_; }

 private:
  std::string text_;
  std::size_t count_ = 0;
};

/// Numbers texts by their hashes, so that each is sent once.
class Ids {
 public:
  struct Id {
    std::uint32_t number;
    bool is_new;
  };

  Id of(std::size_t hash) {
    if (const auto known = numbers_.find(hash); known != numbers_.end()) return {known->second, false};
    const auto number = static_cast<std::uint32_t>(numbers_.size() + 1);
    if (number >= protocol::most_ids) return {0, false};
    numbers_.emplace(hash, number);
    return {number, true};
  }

 private:
  std::unordered_map<std::size_t, std::uint32_t> numbers_;
};

}  // namespace gpufacts::inject
