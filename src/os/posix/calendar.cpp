#include "base/calendar.hpp"

namespace gpufacts {

const char* read_time(const char* text, const char* pattern, std::tm& parts) { return strptime(text, pattern, &parts); }

const char* read_utc_offset(const char* text, std::chrono::seconds& offset) {
  std::tm zone{};
  const char* end = strptime(text, "%z", &zone);
  offset = std::chrono::seconds(zone.tm_gmtoff);
  return end;
}

std::time_t utc_seconds_of(std::tm& parts) { return timegm(&parts); }

bool to_utc_parts(std::time_t seconds, std::tm& parts) { return gmtime_r(&seconds, &parts) != nullptr; }

bool to_local_parts(std::time_t seconds, std::tm& parts) { return localtime_r(&seconds, &parts) != nullptr; }

}  // namespace gpufacts
