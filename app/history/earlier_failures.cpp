#include "history/earlier_failures.hpp"

#include "analysis/health/xids.hpp"
#include "base/text.hpp"
#include "os/files.hpp"

namespace gpufacts::history {
namespace {

// Without an id on both sides, the time of the boot decides.
constexpr std::string_view failures_by_kind = R"(
SELECT id, gpu, uuid, subject, severity, sum(ifnull(count, 1)), max(time) AS last FROM events
WHERE id IN ('xid', 'gpu_lost', 'gpu_back') AND gpu >= 0 AND time >= ?1 AND ifnull(evidence = ?2, time >= ?3)
GROUP BY id, gpu, uuid, subject, severity ORDER BY last)";
constexpr std::int64_t largest_xid = 65535;

// The kernel's line may have shown that an Xid was milder than its code, or good news.
bool is_as_grave_as_its_code(int code, const std::string& severity) {
  return severity == severity_name(Severity::fail) ||
         (severity == severity_name(Severity::warn) && health::judge_xid(code).verdict != health::Verdict::fail);
}

}  // namespace

void mark_with_boot(std::vector<Event>& events) {
  static const std::string boot = boot_id().value_or("");
  for (Event& event : events) {
    if (event.id == event_id::xid || event.id == event_id::gpu_lost || event.id == event_id::gpu_back)
      event.evidence = boot;
  }
}

std::vector<EarlierFailure> failures_in_this_boot(Database& database, std::optional<WallTime> since) {
  const Reading<std::string> boot = boot_id();
  const std::optional<double> uptime = seconds_since_boot();
  const Cells values{since ? epoch_seconds(*since) : 0.0, boot ? Cell(*boot) : Cell(),
                     uptime ? Cell(epoch_seconds(wall_time()) - *uptime) : Cell()};
  std::vector<EarlierFailure> failures;
  database.for_each_row(failures_by_kind, values, [&](const Row& row) {
    const auto text = [&](int column) { return row.text(column).value_or(""); };
    EarlierFailure failure{.gpu = {static_cast<unsigned>(row.integer(1).value_or(0)), text(2)},
                           .xid = {},
                           .count = static_cast<std::uint64_t>(std::max<std::int64_t>(row.integer(5).value_or(1), 1)),
                           .last_time = wall_time_at(row.number(6).value_or(0))};
    if (text(0) == event_id::gpu_back) {
      std::erase_if(failures,
                    [&](const EarlierFailure& one) { return !one.xid && one.gpu.index == failure.gpu.index; });
    } else if (text(0) == event_id::gpu_lost) {
      if (text(4) == severity_name(Severity::fail)) failures.push_back(failure);
    } else if (const auto code = parse_integer(text(3)); code && *code > 0 && *code <= largest_xid) {
      failure.xid = static_cast<int>(*code);
      if (is_as_grave_as_its_code(*failure.xid, text(4))) failures.push_back(failure);
    }
  });
  return failures;
}

}  // namespace gpufacts::history
