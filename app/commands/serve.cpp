#include <algorithm>

#include "analysis/availability.hpp"
#include "analysis/health/live.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/typed_time.hpp"
#include "commands/check_options.hpp"
#include "commands/commands.hpp"
#include "commands/source.hpp"
#include "events/flight_recorder.hpp"
#include "http/server.hpp"
#include "metrics/metrics.hpp"
#include "metrics/state_log.hpp"
#include "terminal/output.hpp"
#include "track/machine_watch.hpp"

namespace gpufacts {
namespace {

constexpr Option listen_on{"--listen", "", "HOST:PORT", "Where to listen (default: 127.0.0.1:9400)"};
constexpr Option with_dcgm{"--dcgm", "", "", "Add dcgm-exporter's metrics, for existing dashboards"};
constexpr Option with_owners{"--owners", "", "", "Add each GPU's users, jobs and pods"};
constexpr Option history_file =
    output_option("--history", "", "Record samples, processes and events into this SQLite file");
constexpr Option history_size{"--history-size", "", "SIZE", "Size limit of the history file (default: 1G)"};
constexpr Option on_event{
    "--on-event", "", "COMMAND",
    "Run this shell command on each failure or idle process; it gets the event as JSON on standard input"};
constexpr Option idle_after{"--idle-after", "", "DURATION",
                            "Report a process that holds a GPU idle for this long (default: 15min)"};

history::Retention retention_for(const Arguments& arguments) {
  history::Retention retention;
  const std::optional<std::string> typed = arguments.text(history_size);
  if (!typed) return retention;
  if (!arguments.has(history_file)) refuse_arguments("--history-size needs --history");
  retention.most_bytes = static_cast<std::int64_t>(parse_size(*typed).value_or(0));
  if (retention.most_bytes < history::smallest_size_cap)
    refuse_arguments(formatted("--history-size takes a size of 4M or more, such as 500M, not \"{}\"", *typed));
  return retention;
}

double idle_seconds_for(const Arguments& arguments) {
  const std::optional<std::string> typed = arguments.text(idle_after);
  if (typed && !arguments.has(history_file) && !arguments.has(on_event))
    refuse_arguments("--idle-after needs --history or --on-event");
  const double seconds = parse_duration(typed.value_or("15min")).value_or(0);
  if (seconds < idle_after_seconds)
    refuse_arguments(formatted("--idle-after takes 10s or more, such as 30min or 2h, not \"{}\"", typed.value_or("")));
  return seconds;
}

// The file comes last, so that a bad option leaves none behind.
events::FlightRecorder::Options recording_options(const Arguments& arguments, const health::Criteria& criteria) {
  events::FlightRecorder::Options options{.idle_after_seconds = idle_seconds_for(arguments), .criteria = criteria};
  const history::Retention retention = retention_for(arguments);
  if (const auto command = arguments.text(on_event)) {
    if (trim(*command).empty()) refuse_arguments("--on-event takes a command");
    options.command.emplace(*command);
  }
  if (const auto path = arguments.text(history_file)) options.history.emplace(*path, retention, criteria.since);
  return options;
}

// Restarting the exporter fixes no single GPU, so it is unwell only if it has nothing to tell.
Reply health_reply(const std::vector<LiveGpu>& gpus, const Snapshot& machine) {
  if (!machine.problems.empty()) return {503, formatted("Failing: {}\n", machine.problems.front().message)};
  const auto starting = std::ranges::count_if(gpus, &LiveGpu::is_starting);
  const auto answering = std::ranges::count_if(gpus, [](const LiveGpu& live) { return !live.gpu.fault(); }) - starting;
  const bool is_well = answering > 0 || starting > 0 || gpus.empty();
  const std::string_view word = !is_well ? "Failing" : starting > 0 ? "Starting" : "OK";
  return {is_well ? 200U : 503U, formatted("{}: {} of {} GPUs answer\n", word, answering, gpus.size())};
}

// A GPU that is late is still starting, and the log tells if it stays silent.
void report_first_faults(Snapshot machine) {
  std::erase_if(machine.gpus, [](const Gpu& gpu) { return gpu.fault() == Missing{Reason::timed_out}; });
  machine.problems.clear();
  report_faults(machine);
}

int run_serve(const Arguments& arguments) {
  const health::Criteria criteria = criteria_for(arguments);
  Request request = live_request(arguments, health::judged_node_fields().add({"minor_number"}));
  request.host_name = kubernetes_node();
  HttpServer server(arguments.text(listen_on).value_or("127.0.0.1:9400"));
  events::FlightRecorder::Options recording = recording_options(arguments, criteria);
  const bool records = recording.history || recording.command;
  track::MachineWatch watch(request);
  LiveHost& host = watch.host();
  const Snapshot& machine = host.snapshot;
  report_first_faults(machine);
  track::Needs needs = metric_needs();
  if (arguments.has(with_dcgm)) needs.add(dcgm_needs());
  if (arguments.has(with_owners)) needs.add(owner_needs());
  std::optional<events::FlightRecorder> flight_recorder;
  if (records) {
    needs.add(events::moment_needs());
    flight_recorder.emplace(std::move(recording), request, needs);
  }
  watch.start_sampling(needs);
  StateLog log;
  const auto look = [&]() -> const std::vector<LiveGpu>& {
    if (flight_recorder) host.earlier_failures = flight_recorder->earlier_failures();
    const std::vector<LiveGpu>& gpus = watch.look([&](const LiveGpu& live) {
      for (const std::string& change : log.changes_in(live)) tell_with_time(change, live.sample->time);
    });
    if (const auto change = log.change_of_driver_in(machine)) tell_with_time(*change);
    return gpus;
  };

  const auto answer = [&](std::string_view path) -> Reply {
    if (path == "/health") return health_reply(look(), machine);
    if (path != "/metrics") return {path == "/" ? 200U : 404U, "gpufacts serves /metrics and /health.\n"};
    const std::vector<LiveGpu>& gpus = look();
    Exposition metrics(request.host_name ? metric_label("node", *request.host_name) : "");
    write_metrics(metrics, machine.system, gpus, health::judge_live(gpus, host, criteria));
    write_node_metrics(metrics, machine);
    if (arguments.has(with_owners)) write_owner_metrics(metrics, gpus);
    if (arguments.has(with_dcgm)) write_dcgm_metrics(metrics, host, gpus, arguments.has(with_owners));
    return {200, std::move(metrics).text(), "text/plain; version=0.0.4; charset=utf-8"};
  };
  const auto announce = [&] { tell(formatted("serving on http://{}/metrics", server.address())); };
  const auto each_second = [&] {
    const std::vector<LiveGpu>& gpus = look();
    if (flight_recorder) flight_recorder->look(gpus, host);
  };
  server.serve({.answer = answer, .when_ready = announce, .each_second = each_second});
  if (flight_recorder) flight_recorder->finish();
  return 0;
}

}  // namespace

Command serve_command() {
  return {"serve",
          "Serve metrics to Prometheus, and record a history",
          {listen_on, with_dcgm, with_owners, history_file, history_size, on_event, idle_after, option::expect_gpus,
           option::expect_nics, option::expect_model, option::since, option::ignore, option::id, option::timeout},
          run_serve};
}

}  // namespace gpufacts
