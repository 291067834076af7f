#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

namespace gpufacts {

/// Of an even number of values, the mean of the middle two. Nothing for no values.
inline std::optional<double> median(std::vector<double> values) {
  if (values.empty()) return std::nullopt;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  if (values.size() % 2 == 1) return *middle;
  return std::midpoint(*std::max_element(values.begin(), middle), *middle);
}

}  // namespace gpufacts
