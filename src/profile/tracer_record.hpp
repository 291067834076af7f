#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace gpufacts::profile {

/// One line of the tracer's protocol. It refers to the line's text.
class TracerRecord {
 public:
  explicit TracerRecord(std::string_view line);

  [[nodiscard]] std::string_view kind() const { return kind_; }
  /// Empty where the key is missing.
  [[nodiscard]] std::string_view text(std::string_view key = "text") const;
  [[nodiscard]] std::optional<std::int64_t> find(std::string_view key) const;
  [[nodiscard]] std::int64_t number(std::string_view key) const { return find(key).value_or(0); }
  /// 0 unless it lies below the limit.
  [[nodiscard]] std::uint32_t id(std::string_view key, std::uint32_t limit) const;
  [[nodiscard]] std::vector<std::int64_t> numbers(std::string_view key) const;

 private:
  struct Entry {
    std::string_view key;
    std::string_view value;
  };

  std::string_view kind_;
  std::array<Entry, 16> entries_;
  std::size_t count_ = 0;
};

}  // namespace gpufacts::profile
