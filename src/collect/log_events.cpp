#include "collect/log_events.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/written_time.hpp"
#include "catalog/driver_messages.hpp"
#include "os/kernel_log.hpp"

namespace gpufacts {
namespace {
using catalog::message_of;

constexpr std::size_t longest_detail = 300;
constexpr std::int64_t largest_code = 99999;

std::optional<PciAddress> first_address_in(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdefABCDEF";
  const std::string letters = std::string(digits) + ":.";
  for (std::size_t at = text.find_first_of(digits); at != std::string_view::npos;) {
    const std::size_t end = text.find_first_not_of(letters, at);
    std::string_view word = text.substr(at, end - at);
    word = word.substr(0, word.find_last_of(digits) + 1);
    std::optional<PciAddress> address = split(word, ':').size() == 3 ? PciAddress::parse(word) : std::nullopt;
    if (address) return address->without_function();
    at = text.find_first_of(digits, end);
  }
  return std::nullopt;
}

/// Takes the text up to the next comma off the front, if it starts with the key.
std::optional<std::string_view> take_item(std::string_view& text, std::string_view key) {
  if (!text.starts_with(key)) return std::nullopt;
  const std::string_view item = text.substr(0, text.find(','));
  text = trim(text.substr(std::min(item.size() + 1, text.size())));
  return item.substr(key.size());
}

// NVRM: Xid (PCI:0000:3b:00): 79, pid=1251, name=python, GPU has fallen off the bus.
// nvidia-nvswitch2: SXid (PCI:0000:07:00.0): 20034, Fatal, Link 12 LTSSM Fault Up
std::optional<LogEvent> numbered_event(LogEvent::Kind kind, std::string_view message) {
  const std::size_t end = message.find("): ");
  if (end == std::string_view::npos) return std::nullopt;
  std::string_view rest = message.substr(end + 3);
  const auto address = first_address_in(message.substr(0, end));
  const auto code = parse_integer(trim(*take_item(rest, "")));
  if (!address || !code || *code < 0 || *code > largest_code) return std::nullopt;
  // These follow the line of each SXid.
  if (rest.starts_with("Severity ") || rest.starts_with("Data {")) return std::nullopt;

  LogEvent event{.kind = kind, .code = static_cast<int>(*code), .address = address};
  const std::string_view pid = take_item(rest, "pid=").value_or("");
  const std::string_view name = take_item(rest, "name=").value_or("");
  if (parse_integer(pid).value_or(0) > 0) event.pid = pid;
  if (name != "<unknown>") event.process_name = valid_utf8(name.substr(0, longest_detail));
  event.detail = valid_utf8(rest.substr(0, longest_detail));
  return event;
}

// A boot clears failures, so the same words within another message must not count.
std::optional<LogEvent> boot_in(std::string_view prefix, std::string_view message) {
  constexpr std::string_view words = "Linux version ";
  const bool ends_in_a_time = time_at_start(prefix, "%Y-%m-%dT%H:%M:%S") && split(trim(prefix), ' ').size() == 1;
  const bool starts_the_message = prefix.empty() || prefix.ends_with(';') || prefix.ends_with("] ") ||
                                  prefix.ends_with("kernel: ") || ends_in_a_time;
  const bool has_release = parse_integer(split(message.substr(words.size()), '.')[0]).has_value();
  return starts_the_message && has_release ? std::optional(LogEvent{.kind = LogEvent::Kind::boot}) : std::nullopt;
}

/// Where the message begins, in a line that may be of interest.
std::size_t start_of_message(std::string_view line) {
  for (const std::string_view tag : {"NVRM: ", "Linux version "}) {
    if (const std::size_t start = line.find(tag); start != std::string_view::npos) return start;
  }
  // A host may be called nvidia-something too.
  const std::size_t kernel = line.find("kernel: ");
  for (const std::string_view tag : {"nvidia", "Loading of ", "Lockdown: "}) {
    const std::size_t start = line.find(tag, kernel == std::string_view::npos ? 0 : kernel);
    if (start != std::string_view::npos) return start;
  }
  return std::string_view::npos;
}

std::optional<int> code_of_message(std::string_view message) {
  const auto known = catalog::driver_messages();
  const auto found =
      std::ranges::find_if(known, [&](const catalog::DriverMessage& one) { return contains(message, one.words); });
  if (found == known.end()) return std::nullopt;
  return static_cast<int>(found - known.begin());
}

}  // namespace

void LogLineReader::add(std::string_view lines) {
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    add_line(trim(line));
  }
}

void LogLineReader::add_line(std::string_view line) {
  const std::size_t start = start_of_message(line);
  if (start == std::string_view::npos) return;
  const std::string_view prefix = line.substr(0, start);
  const std::string_view message = line.substr(start);
  // `dmesg` gives the later lines of a message no time of their own.
  if (!prefix.empty()) last_prefix_ = prefix.substr(0, longest_detail);
  std::optional<LogEvent> event = message.starts_with("Linux") ? boot_in(prefix, message) : event_in(message);
  if (!event) return;
  const bool may_continue = event->kind == LogEvent::Kind::off_the_bus || event->kind == LogEvent::Kind::message;
  read_prefix_(may_continue ? last_prefix_ : prefix, *event);
  if (follows_from_the_last(*event, message)) return;
  last_ = LogEvent{.kind = event->kind, .code = event->code, .address = event->address, .host = event->host};
  take_(*std::move(event));
}

std::optional<LogEvent> LogLineReader::event_in(std::string_view message) {
  using Kind = LogEvent::Kind;
  if (auto xid = message.starts_with("NVRM: Xid (") ? numbered_event(Kind::xid, message) : std::nullopt) return xid;
  if (contains(message, ": SXid (")) return numbered_event(Kind::sxid, message);
  if (message.starts_with("NVRM: loading NVIDIA")) return LogEvent{.kind = Kind::driver_start};

  const std::optional<PciAddress> address = first_address_in(message);
  if (contains(message, "NVRM: The NVIDIA GPU ") || contains(message, "NVRM: The NVIDIA vGPU ")) named_last_ = address;
  if (contains(message, address ? "fallen off the bus" : "fallen off the bus and is not responding"))
    return LogEvent{.kind = Kind::off_the_bus, .address = address ? address : named_last_};
  if (contains(message, "RmInitAdapter failed") ||
      (contains(message, "rm_init_adapter") && contains(message, "failed"))) {
    const bool has_statuses = contains(message, "RmInitAdapter failed! (");
    const std::string_view statuses = has_statuses ? message.substr(message.rfind('('), longest_detail) : "";
    return LogEvent{.kind = Kind::not_started, .address = address, .detail = valid_utf8(trim(statuses))};
  }
  const std::optional<int> code = code_of_message(message);
  if (!code) return std::nullopt;
  LogEvent event{.kind = LogEvent::Kind::message, .code = *code, .address = address};
  if (!address && message_of(event)->effect == catalog::Effect::stops_a_gpu) event.address = named_last_;
  // What looks like an address in the others is a register, or the far end of a link.
  if (message_of(event)->effect == catalog::Effect::is_a_warning) event.address.reset();
  return event;
}

bool LogLineReader::follows_from_the_last(const LogEvent& event, std::string_view message) const {
  using Kind = LogEvent::Kind;
  if (!last_ || last_->host != event.host) return false;
  const bool is_the_same_gpu = last_->address == event.address;
  constexpr int fell_off_the_bus = 79;
  if (event.kind == Kind::off_the_bus)
    return is_the_same_gpu && last_->kind == Kind::xid && last_->code == fell_off_the_bus;
  if (event.kind == Kind::not_started)
    return is_the_same_gpu && last_->kind == Kind::not_started && contains(message, "rm_init_adapter");
  const catalog::DriverMessage* known = message_of(event);
  const catalog::DriverMessage* before = message_of(*last_);
  const bool follows_a_cause =
      last_->kind == Kind::off_the_bus || (before != nullptr && before->effect <= catalog::Effect::stops_the_driver);
  return known != nullptr && known->is_a_consequence && follows_a_cause && (is_the_same_gpu || !event.address);
}

std::optional<double> seconds_in_kmsg_head(std::string_view prefix) {
  const auto columns = split(prefix, ',');
  const bool is_head = columns.size() > 3 && contains(prefix, ";") && parse_integer(columns[0]);
  const auto microseconds = is_head ? parse_integer(columns[2]) : std::nullopt;
  return microseconds ? std::optional(static_cast<double>(*microseconds) / 1e6) : std::nullopt;
}

Reading<KernelLog> read_log_events() {
  const Reading<std::string> log = read_kernel_log();
  if (!log) return log.missing();
  const WallTime now = WallTime::clock::now();
  const double log_clock = seconds_on_log_clock();
  const auto read_time = [&](std::string_view prefix, LogEvent& event) {
    // The log's clock drifts a little, and a container may show an uptime of its own.
    constexpr double most_drift = 60;
    constexpr double greatest_age = 1e9;
    const std::optional<double> seconds = seconds_in_kmsg_head(prefix);
    event.seconds_after_boot = seconds;
    const double age = log_clock - seconds.value_or(never);
    if (age < -most_drift || age > greatest_age) return;
    event.time = now - std::chrono::duration_cast<WallTime::duration>(std::chrono::duration<double>(age));
    event.when = "at " + utc_seconds(*event.time);
  };
  KernelLog found;
  LogLineReader(read_time, [&](LogEvent event) { found.events.push_back(std::move(event)); }).add(*log);
  // All of it is of one boot, whatever a line may say.
  std::erase_if(found.events, [](const LogEvent& event) { return event.kind == LogEvent::Kind::boot; });
  return found;
}

}  // namespace gpufacts
