#include "formats/run_json.hpp"

#include <cmath>

#include "base/format.hpp"
#include "base/text.hpp"
#include "formats/json_object.hpp"
#include "formats/snapshot_json.hpp"

namespace gpufacts {
namespace {
using namespace track;

Json recording_json(const Recording& recording) {
  const Reading<Energy>& energy = recording.energy;
  JsonObject object;
  object.add("index", recording.gpu.index())
      .add("name", recording.gpu["name"])
      .add("uuid", recording.gpu["uuid"])
      .add("state", recording.gpu["state"])
      .add("energy", energy.map(&Energy::joules))
      .add("energy.method", energy.map([](const Energy& figure) { return to_string(figure.method); }))
      .add("energy.resolution", energy.map(&Energy::resolution))
      .add("energy.unmeasured", energy.map(&Energy::unmeasured_seconds))
      .add("energy.scope",
           energy.map([](const Energy& figure) { return std::string(figure.includes_cpu ? "module" : "board"); }))
      .add("power.mean", recording.mean_power())
      .add("power.limit", recording.gpu["enforced.power.limit"])
      .add("memory.peak", recording.peak_memory().map([](double bytes) { return std::llround(bytes); }));
  for (std::size_t channel = 0; channel < channel_fields.size(); ++channel) {
    object.add(static_cast<const Field&>(channel_fields.at(channel)).name,
               recording.mean(static_cast<Channel>(channel)));
  }
  return object.add("pcie.rx.total", recording.total(pcie_rx))
      .add("pcie.tx.total", recording.total(pcie_tx))
      .add("throttled.power", recording.total(throttled_by_power))
      .add("throttled.thermal", recording.total(throttled_by_heat))
      .with_reasons();
}

Json finding_json(const Finding& finding) {
  return JsonObject()
      .add("id", finding.id)
      .add_or_null("gpu", finding.gpu)
      .add("evidence", finding.evidence)
      .add("advice", finding.advice)
      .done();
}

JsonObject trace_event(std::string_view phase, std::string_view name, std::int64_t process, double seconds) {
  JsonObject event;
  event.add("ph", phase)
      .add("name", name)
      .add("pid", process)
      .add("tid", process)
      .add("ts", std::llround(1e6 * seconds));
  return event;
}

Json process_title(std::int64_t process, const std::string& title) {
  return trace_event("M", "process_name", process, 0).add("args", JsonObject().add("name", title).done()).done();
}

void add_counters(Json::Array& events, const Recording& recording) {
  const std::int64_t process = recording.gpu.index() + 2;
  events.push_back(
      process_title(process, formatted("GPU {}: {}", recording.gpu.index(), recording.gpu.text("name").value_or(""))));
  const auto count = [&](std::string_view name, Unit unit, double seconds, const std::optional<double>& value) {
    if (!value) return;
    const Json reading = JsonObject().add(symbol_of(unit), std::round(*value * 100) / 100).done();
    events.push_back(trace_event("C", name, process, seconds).add("args", reading).done());
  };
  double since = 0;
  for (const PowerStep& step : recording.power_steps)
    count("power", Unit::watts, std::exchange(since, step.time), step.watts);
  for (const Moment& moment : recording.moments) {
    for (std::size_t channel = 0; channel < channel_fields.size(); ++channel) {
      const Field& field = channel_fields.at(channel);
      count(field.name, field.unit, moment.start, moment.mean(static_cast<Channel>(channel)));
    }
    for (const auto& [name, channel] : {std::pair{"throttled", throttled},
                                        {"throttled.power", throttled_by_power},
                                        {"throttled.thermal", throttled_by_heat}}) {
      if (const auto share = moment.mean(channel)) count(name, Unit::percent, moment.start, 100 * *share);
    }
    count("memory.used", Unit::bytes, moment.start, moment.memory_used);
    count("temperature.gpu", Unit::celsius, moment.start, moment.temperature);
  }
}

}  // namespace

Json to_json(const Run& run) {
  return JsonObject("gpufacts.run", 1)
      .add("command", json_array(run.command, [](const std::string& word) { return Json{Value(valid_utf8(word))}; }))
      .add("duration", run.duration)
      .add_or_null("exit_code", run.exit_code)
      .add("findings", json_array(run.findings, finding_json))
      .add("gpus", json_array(run.gpus, recording_json))
      .add("problems", json_array(run.problems, problem_json))
      .done();
}

Json to_trace(const Run& run) {
  const std::string title = run.command.empty() ? "watched" : valid_utf8(join(run.command, " "));
  Json::Array events{process_title(1, "Command"),
                     trace_event("X", title, 1, 0).add("dur", std::llround(1e6 * run.duration)).done()};
  for (const Recording& recording : run.gpus) add_counters(events, recording);
  return JsonObject().add("traceEvents", std::move(events)).add("displayTimeUnit", "ms").done();
}

}  // namespace gpufacts
