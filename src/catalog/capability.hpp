#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace gpufacts {

/// A CUDA compute capability. Its number is the one in `sm_90`.
struct Capability {
  int number = 0;

  static std::optional<Capability> parse(std::string_view text) {
    const auto parts = split(text, '.');
    if (parts.size() != 2 || parts[0].size() > 3 || parts[1].size() != 1) return std::nullopt;
    const auto major = parse_integer(parts[0]);
    const auto minor = parse_integer(parts[1]);
    if (!major || !minor || *major < 1) return std::nullopt;
    return Capability{static_cast<int>(*major * 10 + *minor)};
  }
  [[nodiscard]] std::string text() const { return std::to_string(number / 10) + "." + std::to_string(number % 10); }
  [[nodiscard]] std::string target() const { return "sm_" + std::to_string(number); }
  bool operator==(const Capability&) const = default;
};

}  // namespace gpufacts
