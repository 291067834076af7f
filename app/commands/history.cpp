#include "base/format.hpp"
#include "commands/commands.hpp"
#include "commands/history_options.hpp"
#include "commands/source.hpp"
#include "history/redaction.hpp"
#include "report/history_report.hpp"
#include "terminal/output.hpp"
#include "views/events.hpp"
#include "views/post_mortem.hpp"

namespace gpufacts {
namespace {

using history::EventList;

constexpr Option around{"--at", "", "TIME", "Centre the report's charts on this time, not on the most serious events"};
constexpr Option every_event{"--verbose", "-v", "", "List every event by its time, routine ones too"};
constexpr Option of_user{"--user", "", "NAME", "Only this user's events, and those of the GPUs that they had"};
constexpr Option of_job{"--job", "", "ID", "Only this Slurm job's events, and those of the GPUs that it had"};

Owner owner_asked_for(const Arguments& arguments) {
  for (const Option& option : {of_user, of_job}) {
    if (arguments.text(option) == "") refuse_arguments(formatted("{} is empty", option.name));
  }
  return {.user = arguments.text(of_user).value_or(""), .job = arguments.text(of_job).value_or("")};
}

// Each file is closed before anything is printed, which may wait for a pager.
std::vector<EventList> events_in_files(const std::vector<HistoryFile>& files, const Arguments& arguments) {
  const TypedPeriod typed = typed_period(arguments);
  const history::Period period{typed.start.value_or(0), typed.end.value_or(history::latest_second)};
  std::vector<EventList> parts;
  for (const HistoryFile& file : files) {
    history::Reader reader(file.path);
    std::vector<history::Event> events =
        reader.events(period, chosen_gpus(reader, arguments), owner_asked_for(arguments));
    for (history::Event& event : events) event.host = file.host;
    parts.push_back({.hosts = {{file.host, reader.extent()}}, .events = std::move(events)});
  }
  return parts;
}

std::vector<std::string> words_for_hosts(const Arguments& arguments) {
  std::vector<std::string> words{"history"};
  const Owner owner = owner_asked_for(arguments);
  if (!owner.user.empty()) words.push_back(formatted("{}={}", of_user.name, owner.user));
  if (!owner.job.empty()) words.push_back(formatted("{}={}", of_job.name, owner.job));
  return words;
}

std::string report_of(const EventList& list, const std::vector<HistoryFile>& files, const Arguments& arguments,
                      Redactor& redactor) {
  std::vector<ChartSource> sources;
  for (const HistoryFile& file : files)
    sources.push_back({file.path, redactor.replacement_for(SystemKey("host.name"), file.host), file.whole_extent});
  return history_report(list, sources, request_for(arguments, {}).selection, arguments.time(around));
}

int run_history(const Arguments& arguments) {
  if (arguments.has(around) && !arguments.has(option::report))
    refuse_arguments(
        "--at needs --report, since it only centres the charts; to choose events, use --since and --until");
  arguments.forbid_together(around, option::hosts);
  std::vector<HistoryFile> files;
  std::vector<EventList> parts;
  std::vector<UnreadHost> unread;
  if (arguments.has(option::hosts)) {
    unread = ask_for_histories(arguments, words_for_hosts(arguments), [&](const Json& answer, const std::string& host) {
      parts.push_back(history::events_from_json(answer, host));
    });
  } else {
    files = history_files(arguments);
    parts = events_in_files(files, arguments);
  }
  // Only now is it known how private the file must be.
  const std::optional<OutputFile> report = result_file(arguments.text(option::report));
  EventList list = merged(std::move(parts));
  const TypedPeriod typed = typed_period(arguments);
  const bool ends_now = typed.start || arguments.has(option::hosts);
  list.asked = {typed.start.value_or(0), typed.end.value_or(ends_now ? typed.now : history::latest_second)};
  list.unread = unread;
  if (list.events.empty() && (arguments.has(of_user) || arguments.has(of_job)))
    tell("No event is of that user or job. `gpufacts usage` lists those that had a GPU.");
  Redactor redactor = redactor_for(arguments);
  hide_in(list, redactor);
  const std::string page = report ? report_of(list, files, arguments, redactor) : "";
  if (arguments.has(option::json)) {
    print(with_errors(to_json(list), unread, arguments));
  } else {
    print((arguments.has(every_event) ? events_view : post_mortem_view)(list, columns_for_rows()));
  }
  const bool is_saved = !report || save_result(*report, page);
  return is_saved && unread.empty() ? 0 : static_cast<int>(ErrorCode::failed);
}

}  // namespace

Command history_command() {
  return {"history",
          "Tell what went wrong: errors, lost GPUs, throttling, full memory and idle holders",
          {option::history, option::hosts, option::period_start, option::period_end, option::id, of_user, of_job,
           every_event, option::json, option::report, around, option::redact, option::history_timeout},
          run_history};
}

}  // namespace gpufacts
