#include <algorithm>

#include "analysis/health/live.hpp"
#include "base/format.hpp"
#include "collect/collect.hpp"
#include "commands/check_options.hpp"
#include "commands/commands.hpp"
#include "commands/source.hpp"
#include "http/server.hpp"
#include "metrics/metrics.hpp"
#include "metrics/state_log.hpp"
#include "terminal/output.hpp"
#include "track/driver_source.hpp"
#include "track/node_watch.hpp"
#include "track/version_watch.hpp"

namespace gpufacts {
namespace {

constexpr Option listen_on{"--listen", "", "HOST:PORT", "Where to listen (127.0.0.1:9400)"};
constexpr Option with_dcgm{"--dcgm", "", "", "Add dcgm-exporter's metrics, for existing dashboards"};
constexpr Option with_owners{"--owners", "", "", "Add each GPU's users, jobs and pods"};

// Restarting the exporter fixes no single GPU, so it is unwell only if it has nothing to tell.
Reply health_reply(const std::vector<LiveGpu>& gpus) {
  const auto answering = std::count_if(gpus.begin(), gpus.end(), [](const LiveGpu& live) { return !live.gpu.fault(); });
  const bool is_well = answering > 0 || gpus.empty();
  return {is_well ? 200U : 503U,
          formatted("{}: {} of {} GPUs answer\n", is_well ? "OK" : "Failing", answering, gpus.size())};
}

int run_serve(const Arguments& arguments) {
  const health::Criteria criteria = criteria_for(arguments);
  const Request request = live_request(arguments, health::judged_node_fields().add({"minor_number"}));
  HttpServer server(arguments.text(listen_on).value_or("127.0.0.1:9400"));
  LiveHost host{.snapshot = collect(request)};
  Snapshot& machine = host.snapshot;
  if (const int status = report_faults(machine); status != 0 && machine.gpus.empty()) return status;
  track::Needs needs = metric_needs();
  if (arguments.has(with_dcgm)) needs.add(dcgm_needs());
  if (arguments.has(with_owners)) needs.add(owner_needs());
  track::NodeWatch node(request, host);
  track::DriverSource source(machine, needs);
  track::Monitor monitor(machine, source);
  track::VersionWatch versions;
  StateLog log;
  const auto look = [&]() -> const std::vector<LiveGpu>& {
    versions.refresh(machine.system);
    node.refresh();
    return monitor.update([&](const LiveGpu& live) {
      for (const std::string& change : log.changes_in(live))
        tell(formatted("{} {}", utc_timestamp(live.sample->time), change));
    });
  };

  const auto answer = [&](std::string_view path) -> Reply {
    if (path == "/health") return health_reply(look());
    if (path != "/metrics") return {path == "/" ? 200U : 404U, "gpufacts serves /metrics and /health.\n"};
    const std::vector<LiveGpu>& gpus = look();
    Exposition metrics;
    write_metrics(metrics, machine.system, gpus, health::judge_live(gpus, host, criteria));
    write_node_metrics(metrics, machine);
    if (arguments.has(with_owners)) write_owner_metrics(metrics, gpus);
    if (arguments.has(with_dcgm)) write_dcgm_metrics(metrics, machine.system, gpus, arguments.has(with_owners));
    return {200, std::move(metrics).text(), "text/plain; version=0.0.4; charset=utf-8"};
  };
  const auto announce = [&] { tell(formatted("serving on http://{}/metrics", server.address())); };
  server.serve({.answer = answer, .when_ready = announce, .each_second = look});
  return 0;
}

}  // namespace

Command serve_command() {
  return {"serve",
          "Serve metrics to Prometheus",
          {listen_on, with_dcgm, with_owners, option::expect_gpus, option::expect_nics, option::since, option::ignore,
           option::id, option::timeout},
          run_serve};
}

}  // namespace gpufacts
