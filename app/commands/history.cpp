#include "commands/commands.hpp"
#include "commands/history_options.hpp"
#include "commands/source.hpp"
#include "history/redaction.hpp"
#include "report/history_report.hpp"
#include "terminal/output.hpp"
#include "views/events.hpp"

namespace gpufacts {
namespace {

constexpr Option around{"--at", "", "TIME", "Centre the report's charts on this time, not on the most serious events"};

struct EventList {
  history::Period recorded;
  std::vector<history::Event> events;
  std::string report{};
};

// The file is closed before anything is printed, which may wait for a pager.
EventList events_asked_for(const Arguments& arguments) {
  const TypedPeriod typed = typed_period(arguments);
  const std::optional<WallTime> at = arguments.time(around);
  history::Reader reader(history_path(arguments));
  const history::ChosenGpus gpus = reader.chosen_by(request_for(arguments, {}).selection);
  EventList list{reader.extent(),
                 reader.events({typed.start.value_or(0), typed.end.value_or(history::latest_second)}, gpus)};
  Redactor redactor = redactor_for(arguments);
  hide_in(list.events, redactor);
  if (arguments.has(option::report)) list.report = history_report(reader, gpus, list.events, at, redactor);
  return list;
}

Json history_json(const EventList& list) {
  const auto event_json = [](const history::Event& event) {
    JsonObject object;
    return add_event(object, event).done();
  };
  return JsonObject("gpufacts.history", 1)
      .add("recorded_from", utc_timestamp(history::wall_time_at(list.recorded.start)))
      .add("recorded_until", utc_timestamp(history::wall_time_at(list.recorded.end)))
      .add("events", json_array(list.events, event_json))
      .done();
}

int run_history(const Arguments& arguments) {
  const std::optional<OutputFile> report = result_file(arguments.text(option::report));
  if (arguments.has(around) && !report)
    refuse_arguments(
        "--at needs --report, since it only centres the charts; to choose events, use --since and --until");
  const EventList list = events_asked_for(arguments);
  if (arguments.has(option::json)) {
    print(history_json(list));
  } else {
    print(events_view(list.events, list.recorded, columns_for_rows()));
  }
  return !report || save_result(*report, list.report) ? 0 : static_cast<int>(ErrorCode::failed);
}

}  // namespace

Command history_command() {
  return {"history",
          "List what happened: errors, lost GPUs, throttling, full memory and processes",
          {option::history, option::period_start, option::period_end, option::id, option::json, option::report, around,
           option::redact},
          run_history};
}

}  // namespace gpufacts
