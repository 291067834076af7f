#pragma once

#include <fmt/core.h>

#include <string>

namespace gpufacts {

/// fmt's machinery is compiled once, behind this function, and not in every file that formats.
std::string format_erased(fmt::string_view pattern, fmt::format_args arguments);

template <class... Arguments>
std::string formatted(fmt::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
  return format_erased(pattern, fmt::make_format_args(arguments...));
}

}  // namespace gpufacts
