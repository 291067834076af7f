#include "metrics/exposition.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/format.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

std::string metric_label(std::string_view name, std::string_view value) {
  std::string label = std::string(name) + "=\"";
  for (const char letter : printable(value)) {
    if (letter == '"' || letter == '\\') label += '\\';
    label += letter;
  }
  return label + "\",";
}

void Exposition::begin(std::string_view name, Kind kind, std::string_view help) {
  if (name == name_) return;
  name_ = name;
  heading_ = formatted("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, kind == counter ? "counter" : "gauge");
}

void Exposition::add(std::string_view labels, const Reading<double>& value) {
  if (!value || !std::isfinite(*value)) return;
  text_.append(std::exchange(heading_, {})).append(name_);
  const std::string_view own = name_.starts_with("gpufacts_") ? own_labels_ : std::string_view();
  // The brace takes the place of the last comma.
  if (!labels.empty() || !own.empty()) text_.append("{").append(labels).append(own).back() = '}';
  std::array<char, 32> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), *value, std::chars_format::general, 15).ptr;
  text_.append(" ").append(digits.begin(), end).append("\n");
}

}  // namespace gpufacts
