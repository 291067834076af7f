#pragma once

#include <string>

#include "model/kernel_log.hpp"

namespace gpufacts {

/// In what `dmesg`, `journalctl -k` or a syslog daemon wrote. A time without a zone is local, and one without a year is
/// the last such before now.
std::vector<LogEvent> saved_events_in(std::string_view log, WallTime now);
/// The same from a file's bytes, which may also be a bug report. Throws a bad_input Error on text that is neither.
KernelLog parse_kernel_log(std::string bytes, WallTime now);

}  // namespace gpufacts
