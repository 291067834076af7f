#include "views/usage.hpp"

#include "base/format.hpp"
#include "commands/commands.hpp"
#include "commands/history_options.hpp"
#include "commands/source.hpp"
#include "history/redaction.hpp"
#include "history/usage_json.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

using history::UsageReport;

constexpr Option sum_by{"--by", "", "user|job|pod|gpu", "What to add up by (default: user)"};
constexpr Option usage_format{"--format", "", "table|csv|json", "How to print it (default: table)"};

std::vector<UsageReport> usage_in_files(const Arguments& arguments, history::UsageKey by) {
  const TypedPeriod typed = typed_period(arguments);
  const std::vector<HistoryFile> files = history_files(arguments);
  history::Period recorded = files.front().whole_extent;
  for (const HistoryFile& file : files) recorded = recorded.joined_with(file.whole_extent);
  // "The last 7 days" end now, whether or not anything was recorded of late.
  const history::Second end = typed.end.value_or(typed.start ? typed.now : recorded.end);
  const history::Period period{typed.start.value_or(std::min(recorded.start, end)), end};
  if (typed.start && period.seconds() <= 0) refuse_arguments("--since must be in the past");
  if (period.seconds() == 0)
    tell(formatted("The history begins after --until, at {}.", history::local_text(recorded.start)));
  std::vector<UsageReport> parts;
  for (const HistoryFile& file : files) {
    history::Reader reader(file.path);
    parts.push_back(reader.usage(period, chosen_gpus(reader, arguments), by, file.host, file.counted_elsewhere));
  }
  return parts;
}

int run_usage(const Arguments& arguments) {
  arguments.forbid_together(option::json, usage_format);
  const std::string key = arguments.text(sum_by).value_or("user");
  const auto by = static_cast<history::UsageKey>(std::ranges::find(history::usage_key_names, key) -
                                                 history::usage_key_names.begin());
  std::vector<UsageReport> parts;
  std::vector<UnreadHost> unread;
  if (arguments.has(option::hosts)) {
    unread = ask_for_histories(arguments, {"usage", "--by=" + key}, [&](const Json& answer, const std::string& host) {
      parts.push_back(history::usage_from_json(answer, by, host));
    });
  } else {
    parts = usage_in_files(arguments, by);
  }
  UsageReport report = merged(parts);
  Redactor redactor = redactor_for(arguments);
  hide_in(report, redactor);
  const std::string format = arguments.text(usage_format).value_or(arguments.has(option::json) ? "json" : "table");
  if (format == "json") {
    print(with_errors(to_json(report), unread, arguments));
  } else if (format == "csv") {
    print(usage_csv(report));
  } else {
    print(usage_view(report, Style::of(standard_output).width));
  }
  return unread.empty() ? 0 : static_cast<int>(ErrorCode::failed);
}

}  // namespace

Command usage_command() {
  return {"usage",
          "Add up who used how much, and which jobs wasted their GPUs",
          {option::history, option::hosts, option::period_start, option::period_end, sum_by, option::id, usage_format,
           option::json, option::redact, option::history_timeout},
          run_usage};
}

}  // namespace gpufacts
