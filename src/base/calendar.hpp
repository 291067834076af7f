#pragma once

#include <chrono>
#include <ctime>

// The C library's calendar, whose functions each system names in its own way. src/os implements these.
namespace gpufacts {

/// As strptime. It gives the end of what it has read, or null.
const char* read_time(const char* text, const char* pattern, std::tm& parts);
/// Reads "Z", "+01", "+0100" or "+01:00", after any blanks.
const char* read_utc_offset(const char* text, std::chrono::seconds& offset);
/// It also carries what overflows, such as a 32nd day, into the next part.
std::time_t utc_seconds_of(std::tm& parts);
bool to_utc_parts(std::time_t seconds, std::tm& parts);
bool to_local_parts(std::time_t seconds, std::tm& parts);

}  // namespace gpufacts
