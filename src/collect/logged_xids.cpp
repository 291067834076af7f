#include "collect/logged_xids.hpp"

#include "base/text.hpp"
#include "base/time.hpp"
#include "os/files.hpp"
#include "os/kernel_log.hpp"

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
  const Reading<std::string> log = read_kernel_log();
  if (!log) return log.missing();
  std::vector<LoggedXid> xids;
  for (const std::string_view record : split(*log, '\n')) {
    if (auto xid = xid_in(record)) xids.push_back(std::move(*xid));
  }
  return xids;
}

}  // namespace gpufacts
