#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpufacts::catalog {

/// "an abort (SIGABRT)". Nothing for an exit code that tells of no fault.
std::optional<std::string_view> fault_of(std::int64_t exit_code);

}  // namespace gpufacts::catalog
