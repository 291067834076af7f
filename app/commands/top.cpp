#include <unistd.h>

#include <algorithm>

#include "collect/collect.hpp"
#include "commands/commands.hpp"
#include "commands/source.hpp"
#include "os/signals.hpp"
#include "screen/screen.hpp"
#include "top/layout.hpp"

namespace gpufacts {
namespace {

constexpr Option refresh_interval{"--interval", "-d", "SECONDS", "Time between refreshes (1)"};

track::Needs top_needs(const Snapshot& machine, double interval) {
  FieldSet fields = FieldSet::of(Scope::process).add({"power.draw", "mig.profile"});
  const auto has_links = [](const Gpu& gpu) { return gpu.integer("nvlink.active").value_or(0) > 0; };
  if (std::any_of(machine.gpus.begin(), machine.gpus.end(), has_links)) fields.add({"nvlink.rx", "nvlink.tx"});
  return {interval, fields, {}, true};
}

void watch(track::Monitor& monitor, top::Scene scene, top::Choices choices) {
  Screen screen;
  Deadline next_refresh = Deadline::clock::now();
  while (!choices.wants_to_quit && stop_signal() == 0) {
    if (Deadline::clock::now() >= next_refresh) {
      if (!choices.is_paused) scene.advance(monitor.look());
      next_refresh = deadline_in(choices.interval);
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
    monitor.set_interval(choices.interval);
    next_refresh = std::min(next_refresh, deadline_in(choices.interval));
  }
}

int run_top(const Arguments& arguments) {
  const top::Choices choices{.interval = arguments.number(refresh_interval, 0.2, 60).value_or(1)};
  const Request request = live_request(arguments, {"nvlink.active", "pcie.link.gen.max", "pcie.link.width.max"});
  if (isatty(STDOUT_FILENO) == 0 || isatty(STDIN_FILENO) == 0) {
    refuse_arguments("top needs a terminal. For a log, use: gpufacts --query-gpu=index,activity.sm,power.draw -l 1");
  }
  Screen::forget_fixed_size();
  const Snapshot machine = collect(request);
  if (machine.gpus.empty() && failure_of(machine)) return report_faults(machine);
  track::Monitor monitor(machine, top_needs(machine, choices.interval));
  monitor.warm_up();
  catch_stop_signals();
  watch(monitor, {machine.system}, choices);
  return 0;
}

}  // namespace

Command top_command() {
  return {"top", "Watch what the GPUs really do, live", {refresh_interval, option::id, option::timeout}, run_top};
}

}  // namespace gpufacts
