#include "model/units.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/format.hpp"

namespace gpufacts {
namespace {

std::string display_bytes(std::int64_t bytes) {
  constexpr std::array<std::string_view, 5> symbols{"B", "KiB", "MiB", "GiB", "TiB"};
  auto size = static_cast<double>(bytes);
  std::size_t step = 0;
  for (; size >= 1024 && step + 1 < symbols.size(); ++step) size /= 1024;
  const bool whole = size == std::floor(size);
  return formatted("{} {}", whole ? formatted("{:.0f}", size) : three_digits(size), symbols[step]);
}

std::string display_integer(std::int64_t number, Unit unit) {
  switch (unit) {
    case Unit::number: return std::to_string(number);
    case Unit::hex1: return formatted("0x{:X}", number);
    case Unit::hex2: return formatted("0x{:02X}", number);
    case Unit::hex4: return formatted("0x{:04X}", number);
    case Unit::hex16: return formatted("0x{:016X}", static_cast<std::uint64_t>(number));
    case Unit::bytes: return display_bytes(number);
    case Unit::hertz: return formatted("{:.0f} MHz", static_cast<double>(number) / 1e6);
    default: return formatted("{} {}", number, symbol_of(unit));
  }
}

std::string display_real(double number, Unit unit) {
  switch (unit) {
    case Unit::percent: return formatted("{:.{}f}%", number, number > 0 && number < 0.95 ? 1 : 0);
    case Unit::watts: return three_digits(number) + " W";
    case Unit::bits_per_second: return formatted("{:g} Gb/s", number / 1e9);
    case Unit::seconds: return number >= 1 ? three_digits(number) + " s" : with_prefix(number, "s");
    default: return with_prefix(number, symbol_of(unit));
  }
}

}  // namespace

std::string_view name_of(Type type) {
  constexpr std::array<std::string_view, 4> names{"boolean", "integer", "real", "text"};
  return names[static_cast<std::size_t>(type)];
}

std::string_view symbol_of(Unit unit) {
  switch (unit) {
    case Unit::threads: return "threads";
    case Unit::blocks: return "blocks";
    case Unit::registers: return "registers";
    case Unit::elements: return "elements";
    case Unit::layers: return "layers";
    case Unit::bits: return "bits";
    case Unit::bytes: return "bytes";
    case Unit::hertz: return "Hz";
    case Unit::celsius: return "°C";
    case Unit::nanometres: return "nm";
    case Unit::percent: return "%";
    case Unit::watts: return "W";
    case Unit::watts_per_second: return "W/s";
    case Unit::joules: return "J";
    case Unit::seconds: return "s";
    case Unit::bytes_per_second: return "B/s";
    case Unit::bits_per_second: return "b/s";
    case Unit::flops: return "FLOP/s";
    case Unit::ops: return "OP/s";
    default: return "";
  }
}

std::string display_number(double number, Unit unit) {
  constexpr double largest_integer = 0x1p62;
  if (type_of(unit) != Type::integer) return display(number, unit);
  return display(static_cast<std::int64_t>(std::clamp(number, -largest_integer, largest_integer)), unit);
}

std::string three_digits(double number) {
  const double size = std::abs(number);
  return formatted("{:.{}f}", number, size >= 99.95 || size == 0 ? 0 : size >= 9.995 ? 1 : 2);
}

std::string with_prefix(double number, std::string_view symbol) {
  constexpr std::array<std::string_view, 8> prefixes{"n", "µ", "m", "", "k", "M", "G", "T"};
  std::size_t step = 3;
  // Four digits before the next prefix, as datasheets write 3352 GB/s and 1979 TFLOP/s.
  for (; std::abs(number) >= 9999.5 && step + 1 < prefixes.size(); ++step) number /= 1000;
  if (symbol.ends_with("OP/s") && prefixes[step] == "G" && number >= 1000) {
    number /= 1000;
    ++step;
  }
  for (; number != 0 && std::abs(number) < 0.9995 && step > 0; --step) number *= 1000;
  return formatted("{} {}{}", three_digits(number), prefixes[step], symbol);
}

std::string display(const Value& value, Unit unit) {
  if (const bool* on = std::get_if<bool>(&value)) {
    if (unit == Unit::enabled) return *on ? "enabled" : "disabled";
    return *on ? "yes" : "no";
  }
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return display_integer(*integer, unit);
  if (const auto* real = std::get_if<double>(&value)) return display_real(*real, unit);
  return std::get<std::string>(value);
}

}  // namespace gpufacts
