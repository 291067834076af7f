#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <gpufacts/reading.hpp>

namespace gpufacts {

/// In the order of Value's alternatives.
enum class Type : std::uint8_t { flag, integer, real, text };

/// What a field measures. It settles the field's type and how its value is written.
enum class Unit : std::uint8_t {
  text,
  // Flags, by the words for on and off.
  yes_no,
  enabled,
  active,
  // Whole numbers; the hexadecimal ones by their least number of digits.
  number,
  hex1,
  hex2,
  hex4,
  hex16,
  threads,
  blocks,
  registers,
  elements,
  layers,
  bits,
  bytes,
  hertz,
  celsius,
  nanometres,
  // Real numbers.
  percent,
  watts,
  watts_per_second,
  joules,
  seconds,
  bytes_per_second,
  bits_per_second,
  flops,
  ops,
};

constexpr Type type_of(Unit unit) {
  if (unit == Unit::text) return Type::text;
  if (unit < Unit::number) return Type::flag;
  return unit < Unit::percent ? Type::integer : Type::real;
}

std::string_view name_of(Type type);
/// The base unit's symbol, as JSON uses it; empty for a plain number, a flag or text.
std::string_view symbol_of(Unit unit);

/// A value as people read it: "79.6 GiB", "1980 MHz", "yes". Text comes back as it is.
std::string display(const Value& value, Unit unit);
/// The same for a figure that was worked out, in any unit of numbers.
std::string display_number(double number, Unit unit);
inline std::string size_text(double bytes) { return display_number(bytes, Unit::bytes); }
/// With as many decimals as make three digits: "9.50", "66.9", "1979".
std::string three_digits(double number);
/// A number with an SI prefix and three or four digits: "66.9 TFLOP/s".
std::string with_prefix(double number, std::string_view symbol);

inline constexpr double mebibyte = 1024.0 * 1024.0;
inline constexpr double gibibyte = 1024.0 * mebibyte;

}  // namespace gpufacts
