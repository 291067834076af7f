#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "model/fields.hpp"

namespace gpufacts {

/// A quantity summed over time, and how much of that time was measured.
struct Integral {
  double value = 0;
  double seconds = 0;

  [[nodiscard]] std::optional<double> mean() const {
    return seconds > 0 ? std::optional(value / seconds) : std::nullopt;
  }
  /// The share of a span that it covers, from 0 to 1.
  [[nodiscard]] double coverage_of(double span_seconds) const;
  /// The rest of that span.
  [[nodiscard]] double unmeasured_of(double span_seconds) const;

  Integral& operator+=(const Integral& other) { return *this = {value + other.value, seconds + other.seconds}; }
  Integral operator-(const Integral& other) const { return {value - other.value, seconds - other.seconds}; }
  Integral operator*(double share) const { return {share * value, share * seconds}; }
  bool operator==(const Integral&) const = default;
};

/// A mean over less of a span than this does not stand for it.
inline constexpr double least_coverage = 0.5;
/// From here up a gap is not worth a word: samples never fall exactly on the edges of a span.
inline constexpr double whole_coverage = 0.95;

/// The mean over a span, or how little of that was measured. The sum must cover some time.
Reading<double> mean_over(const Integral& sum, double span_seconds, Unit unit);

/// The fields with the trait `averaged`, in the table's order.
inline constexpr auto averaged_fields = [] {
  constexpr auto is_averaged = [](const Field& field) { return field.is(averaged); };
  std::array<const Field*, static_cast<std::size_t>(std::ranges::count_if(field_table, is_averaged))> fields{};
  std::size_t next = 0;
  for (const Field& field : field_table) {
    if (is_averaged(field)) fields.at(next++) = &field;
  }
  return fields;
}();

/// All that is summed over time, so that the difference of two gives every mean over the time between.
struct Sums {
  std::array<Integral, averaged_fields.size()> fields{};
  Integral energy{};
  // In seconds. Causes may overlap.
  Integral throttled{};
  Integral throttled_by_power{};
  Integral throttled_by_heat{};

  /// The field must be averaged.
  Integral& of(const Field& field) { return fields.at(place_of(field)); }
  [[nodiscard]] const Integral& of(const Field& field) const { return fields.at(place_of(field)); }
  Integral& operator[](GpuKey key) { return of(key); }
  const Integral& operator[](GpuKey key) const { return of(key); }

  /// Adds the other's, times a factor.
  void add(const Sums& other, double factor = 1);
  bool operator==(const Sums&) const = default;

 private:
  static std::size_t place_of(const Field& field) {
    return static_cast<std::size_t>(std::ranges::find(averaged_fields, &field) - averaged_fields.begin());
  }
};

}  // namespace gpufacts
