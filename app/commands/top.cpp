#include <algorithm>

#include "collect/collect.hpp"
#include "commands/commands.hpp"
#include "commands/source.hpp"
#include "os/signals.hpp"
#include "screen/screen.hpp"
#include "top/layout.hpp"
#include "track/driver_source.hpp"
#include "track/version_watch.hpp"

namespace gpufacts {
namespace {

constexpr Option refresh_interval{"--interval", "-d", "SECONDS", "Time between refreshes (1)"};

/// However seldom the screen changes, it shows the last second, and a hang is found in time.
constexpr double longest_sample_seconds = 1;

track::Needs top_needs(const Snapshot& machine, double interval) {
  FieldSet fields = top::shown_fields();
  const auto has_links = [](const Gpu& gpu) { return gpu.integer("nvlink.active").value_or(0) > 0; };
  if (std::any_of(machine.gpus.begin(), machine.gpus.end(), has_links)) fields.add({"nvlink.rx", "nvlink.tx"});
  return {.interval_seconds = std::min(interval, longest_sample_seconds),
          .fields = fields,
          .slow_fields = {"name", "clocks.max.sm", "temperature.slowdown"},
          .xids = true};
}

void watch(const Snapshot& machine, track::DriverSource& source, top::Choices choices) {
  track::Monitor monitor(machine, source);
  top::Scene scene{.system = machine.system};
  track::VersionWatch versions;
  Screen screen;
  Deadline next_refresh = Deadline::clock::now();
  while (!choices.wants_to_quit && stop_signal() == 0) {
    if (Deadline::clock::now() >= next_refresh) {
      versions.refresh(scene.system);
      if (!choices.is_paused) scene.advance(monitor.update());
      // From the time that was planned, so that the period holds.
      const Deadline planned = next_refresh + (deadline_in(choices.interval) - Deadline::clock::now());
      next_refresh = planned > Deadline::clock::now() ? planned : deadline_in(choices.interval);
    }
    const top::Frame frame = top::layout(scene, choices, screen.columns(), screen.lines());
    screen.show(frame.page);
    // A signal that came while drawing does not end the wait, so that must not last a long interval.
    const auto keys = screen.wait_for_keys(std::min(next_refresh, deadline_in(1)));
    if (!keys) return;
    const top::Choices before = choices;
    for (const char32_t key : *keys) {
      if (!choices.wants_to_quit) choices.press(key, scene, frame.processes);
    }
    if (before.is_paused && !choices.is_paused) next_refresh = Deadline::clock::now();
    if (choices.interval == before.interval) continue;
    source.set_interval(std::min(choices.interval, longest_sample_seconds));
    next_refresh = std::min(next_refresh, deadline_in(choices.interval));
  }
}

int run_top(const Arguments& arguments) {
  const top::Choices choices{.interval = arguments.number(refresh_interval, 0.2, 60).value_or(1)};
  const Request request = live_request(arguments, {"nvlink.active"});
  if (!is_terminal(standard_output) || !is_terminal(standard_input)) {
    refuse_arguments("top needs a terminal. For a log, use: gpufacts --query-gpu=index,activity.sm,power.draw -l 1");
  }
  Screen::forget_fixed_size();
  const Snapshot machine = collect(request);
  if (machine.gpus.empty() && failure_of(machine)) return report_faults(machine);
  track::DriverSource source(machine, top_needs(machine, choices.interval));
  catch_stop_signals();
  watch(machine, source, choices);
  return 0;
}

}  // namespace

Command top_command() {
  return {"top", "Watch what the GPUs really do, live", {refresh_interval, option::id, option::timeout}, run_top};
}

}  // namespace gpufacts
