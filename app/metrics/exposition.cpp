#include "metrics/exposition.hpp"

#include <array>
#include <charconv>
#include <cmath>

#include "terminal/line.hpp"

namespace gpufacts {

std::string metric_label(std::string_view name, std::string_view value) {
  constexpr std::size_t room_for_marks = 4;
  std::string label;
  label.reserve(name.size() + value.size() + room_for_marks);
  label.append(name).append("=\"");
  for (const char letter : printable(value)) {
    if (letter == '"' || letter == '\\') label += '\\';
    label += letter;
  }
  label += "\",";
  return label;
}

void Exposition::begin(std::string_view name, Kind kind, std::string_view help) {
  if (name == name_) return;
  name_ = name;
  heading_.assign("# HELP ").append(name).append(" ").append(help);
  heading_.append("\n# TYPE ").append(name).append(kind == counter ? " counter\n" : " gauge\n");
}

void Exposition::add(std::string_view labels, const Reading<double>& value) {
  if (!value || !std::isfinite(*value)) return;
  text_.append(heading_).append(name_);
  heading_.clear();
  const std::string_view own = name_.starts_with("gpufacts_") ? own_labels_ : std::string_view();
  // The brace takes the place of the last comma.
  if (!labels.empty() || !own.empty()) (text_ += '{').append(labels).append(own).back() = '}';
  std::array<char, 32> digits{};
  // Most are whole, and those are written far faster.
  const bool is_whole = std::abs(*value) < 1e15 && *value == std::trunc(*value);
  char* end = is_whole ? std::to_chars(digits.begin(), digits.end(), static_cast<std::int64_t>(*value)).ptr
                       : std::to_chars(digits.begin(), digits.end(), *value, std::chars_format::general, 15).ptr;
  text_ += ' ';
  text_.append(digits.data(), static_cast<std::size_t>(end - digits.data()));
  text_ += '\n';
}

}  // namespace gpufacts
