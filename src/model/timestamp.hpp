#pragma once

#include <chrono>
#include <string>

namespace gpufacts {

/// ISO 8601, to the millisecond: 2026-01-31T09:51:13.997Z.
std::string utc_timestamp(std::chrono::system_clock::time_point time);

}  // namespace gpufacts
