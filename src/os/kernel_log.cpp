#include "os/kernel_log.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>

#include "base/text.hpp"
#include "base/time.hpp"
#include "os/descriptor.hpp"
#include "os/files.hpp"

namespace gpufacts {
namespace {

std::string time_of_record(std::string_view header) {
  const auto columns = split(header, ',');
  const auto microseconds = columns.size() > 2 ? parse_integer(columns[2]) : std::nullopt;
  const double age =
      seconds_since_boot().value_or(steady_seconds()) - static_cast<double>(microseconds.value_or(0)) / 1e6;
  if (!microseconds || age < -60 || age > 1e9) return "";
  return utc_timestamp(WallTime::clock::now() - std::chrono::milliseconds(static_cast<std::int64_t>(1e3 * age)))
             .substr(0, 19) +
         "Z";
}

// 4,1021,5061234,-;NVRM: Xid (PCI:0000:3b:00): 79, pid=1251, GPU has fallen off the bus.
std::optional<LoggedXid> xid_in(std::string_view record) {
  constexpr std::string_view tag = "NVRM: Xid (";
  const std::size_t start = record.find(tag);
  const std::size_t end = record.find("): ", start);
  if (end == std::string_view::npos) return std::nullopt;
  std::string_view place = split(record.substr(start + tag.size(), end - start - tag.size()), ' ')[0];
  if (place.starts_with("PCI:")) place.remove_prefix(4);
  const std::string_view rest = record.substr(end + 3);
  const std::size_t comma = std::min(rest.find(','), rest.size());
  const auto address = PciAddress::parse(place);
  const auto code = parse_integer(trim(rest.substr(0, comma)));
  if (!address || !code || *code < 0 || *code > 9999) return std::nullopt;
  return LoggedXid{static_cast<int>(*code), *address, time_of_record(record.substr(0, start)),
                   valid_utf8(rest.substr(comma, 300))};
}

}  // namespace

Reading<std::vector<LoggedXid>> read_logged_xids() {
  const Descriptor log(open(system_path("/dev/kmsg").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!log.is_open())
    return errno == ENOENT ? Missing{Reason::not_supported, "there is no /dev/kmsg"}
                           : Missing{Reason::no_permission, "the kernel log takes root"};
  constexpr std::size_t most_bytes = 64U << 20U;
  std::string text;
  std::array<char, 16384> block{};
  while (text.size() < most_bytes) {
    const ssize_t got = read(log.number(), block.data(), block.size());
    // EPIPE only says that records were overwritten meanwhile.
    if (got < 0 && (errno == EPIPE || errno == EINTR)) continue;
    if (got < 0 && errno != EAGAIN) return Missing{Reason::no_data, error_text(errno)};
    if (got <= 0) break;
    text.append(block.data(), static_cast<std::size_t>(got));
  }
  if (text.empty()) return Missing{Reason::no_data, "the kernel log is empty"};
  std::vector<LoggedXid> xids;
  for (const std::string_view record : split(text, '\n')) {
    if (auto xid = xid_in(record)) xids.push_back(std::move(*xid));
  }
  return xids;
}

}  // namespace gpufacts
