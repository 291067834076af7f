#include "base/calendar.hpp"

#include <iomanip>
#include <regex>
#include <sstream>

namespace gpufacts {

const char* read_time(const char* text, const char* pattern, std::tm& parts) {
  // At the end of its input, get_time would take the rest of the pattern as read.
  std::istringstream stream(std::string(text) + '\x01');
  stream >> std::noskipws >> std::get_time(&parts, pattern);
  return stream ? text + std::streamoff(stream.tellg()) : nullptr;
}

const char* read_utc_offset(const char* text, std::chrono::seconds& offset) {
  static const std::regex pattern(R"(\s*(?:Z|([-+])(\d\d)(?::?([0-5]\d))?))");
  std::cmatch parts;
  if (!std::regex_search(text, parts, pattern, std::regex_constants::match_continuous)) return nullptr;
  const auto number = [&](std::size_t place) { return parts[place].matched ? std::stoi(parts[place]) : 0; };
  offset = (parts[1] == "-" ? -1 : 1) * (std::chrono::hours(number(2)) + std::chrono::minutes(number(3)));
  return text + parts.length();
}

std::time_t utc_seconds_of(std::tm& parts) { return _mkgmtime(&parts); }

bool to_utc_parts(std::time_t seconds, std::tm& parts) { return gmtime_s(&parts, &seconds) == 0; }

bool to_local_parts(std::time_t seconds, std::tm& parts) { return localtime_s(&parts, &seconds) == 0; }

}  // namespace gpufacts
