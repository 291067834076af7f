#include "formats/smi_values.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/pci.hpp"
#include "base/text.hpp"
#include "model/record.hpp"

namespace gpufacts::smi {
namespace {

Missing unreadable(std::string_view text) {
  return {Reason::implausible, formatted("the file says \"{}\"", valid_utf8(text.substr(0, 60)))};
}

Reading<Value> flag_in(std::string_view text) {
  const std::string word = lower(text);
  if (word == "yes" || word == "enabled" || word == "active" || word == "supported" || word == "true")
    return Value(true);
  // A licence's status may be followed by its expiry, or by how far the GPU is slowed.
  if (word.starts_with("licensed") || word.starts_with("unlicensed")) return Value(word.starts_with("licensed"));
  if (word == "no" || word == "disabled" || word == "not active" || word == "false") return Value(false);
  return unreadable(text);
}

Reading<Value> number_in(std::string_view text, const Field& field) {
  struct Scale {
    Unit unit;
    std::string_view symbol;
    double size;
  };
  constexpr std::array scales{
      Scale{Unit::bytes, "MiB", mebibyte},
      Scale{Unit::bytes, "MB", mebibyte},
      Scale{Unit::hertz, "MHz", 1e6},
      Scale{Unit::watts, "W", 1},
      Scale{Unit::celsius, "C", 1},
      Scale{Unit::percent, "%", 1},
      Scale{Unit::seconds, "us", 1e-6},
      Scale{Unit::seconds, "seconds", 1},
      Scale{Unit::bytes_per_second, "KB/s", 1024},
      Scale{Unit::number, "", 1},
      Scale{Unit::number, "x", 1},
      Scale{Unit::number, "bank(s)", 1},
  };
  const std::size_t end = std::min(text.find_first_not_of("0123456789.-"), text.size());
  const std::optional<double> number = parse_real(text.substr(0, end));
  if (!number || (*number < 0 && field.unit != Unit::celsius)) return unreadable(text);
  if (*number == 0 && field.name.starts_with("pcie.link.")) return Reason::not_supported;
  std::string_view symbol = trim(text.substr(end));
  if (symbol.empty() && field.name == "encoder.stats.averageLatency") symbol = "us";
  for (const Scale& scale : scales) {
    if (scale.unit == field.unit && scale.symbol == symbol) return Value(*number * scale.size);
  }
  return unreadable(text);
}

// Identifiers are written as the driver gives them, so that a file and a live machine compare equal.
Reading<Value> text_value_in(std::string_view text, const Field& field) {
  if (field.name == "pci.bus_id") {
    const auto address = PciAddress::parse(text);
    return address ? to_value(address->text()) : unreadable(text);
  }
  if (field.name.ends_with("device_id")) {
    const auto id = parse_integer(text, 16);
    return id && *id >= 0 && *id <= 0xFFFFFFFF ? to_value(pci_id_text(static_cast<std::uint32_t>(*id)))
                                               : unreadable(text);
  }
  return to_value(field.name.ends_with("_version") ? trim(text.substr(0, text.find(" ["))) : text);
}

}  // namespace

std::optional<Missing> refusal_in(std::string_view text) {
  if (!text.empty() && is_digit(text.front())) return std::nullopt;
  if (text.size() > 2 && text.front() == '[' && text.back() == ']') text = text.substr(1, text.size() - 2);
  const std::string words = lower(text.substr(0, 100));
  if (words.empty()) return Missing{Reason::not_in_file};
  if (words == "n/a" || words == "not supported" || words == "unknown" || words.starts_with("not available"))
    return Missing{Reason::not_supported};
  if (words == "gpu is lost") return Missing{Reason::gpu_lost};
  if (words == "gpu requires reset") return needs_reset();
  if (words == "insufficient permissions") return Missing{Reason::no_permission};
  if (words == "function not found") return Missing{Reason::driver_too_old};
  if (words == "unknown error" || words == "err!") return Missing{Reason::driver_error};
  if (words.starts_with("deprecated") || words.ends_with("has been deprecated")) return withdrawn();
  return std::nullopt;
}

Reading<Value> value_in(std::string_view text, const Field& field) {
  if (const auto why = refusal_in(text)) return *why;
  if (field.type() == Type::text) return text_value_in(text, field);
  if (field.type() == Type::flag) return flag_in(text);
  if (field.unit < Unit::hex1 || field.unit > Unit::hex16) return number_in(text, field);
  const auto number = parse_integer(text, 16);
  return number && *number >= 0 ? to_value(*number) : unreadable(text);
}

}  // namespace gpufacts::smi
