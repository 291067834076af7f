#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "collect/collect.hpp"
#include "commands/commands.hpp"
#include "commands/source.hpp"
#include "formats/watched_json.hpp"
#include "history/redaction.hpp"
#include "hosts/host_list.hpp"
#include "os/signals.hpp"
#include "screen/screen.hpp"
#include "terminal/output.hpp"
#include "top/hosts_feed.hpp"
#include "top/local_feed.hpp"
#include "top/replay_feed.hpp"
#include "top/view.hpp"

namespace gpufacts {
namespace {

constexpr Option refresh_interval{"--interval", "-d", "SECONDS", "Time between refreshes (default: 1)"};
constexpr Option json_lines{"--json", "", "", "Print a line of JSON for each refresh, in place of the screen"};
constexpr Option replayed{"--from", "", "FILE", "Replay a history, as `gpufacts serve --history` writes it"};

Line carry_out(const top::EndOrder& order) {
  const std::int64_t pid = *order.process.integer("pid");
  try {
    end_process(pid, *order.process.number("started"), order.force);
    if (!can_ask_to_end) return {formatted("Killed {}.", pid), Tone::good};
    return {formatted("Sent {} to {}.", order.force == Force::kill ? "SIGKILL" : "SIGTERM", pid), Tone::good};
  } catch (const Error& error) {
    return {formatted("{} {}: {}.", can_ask_to_end ? "No signal was sent to" : "Cannot kill", pid, error.what()),
            Tone::bad};
  }
}

/// From the time that was planned, so that the period holds.
double next_time(double planned, double interval) {
  const double now = steady_seconds();
  return planned + interval > now ? planned + interval : now + interval;
}

top::Scene redacted(top::Scene scene, Redactor& redactor) {
  for (top::Machine& machine : scene.machines) {
    redactor.hide_in(machine.now.snapshot);
    machine.host = redactor.replacement_for(SystemKey("host.name"), machine.host);
    if (machine.trouble) machine.trouble = "it cannot be read";
  }
  if (scene.replay) hide_in(scene.replay->events, redactor);
  return scene;
}

bool print_as_a_line(Watched watched, Redactor& redactor) {
  redactor.hide_in(watched.snapshot);
  return print(json_text(to_json(watched), Layout::one_line) + "\n");
}

void watch(top::Feed& feed, top::Scene scene, top::Choices choices, Redactor& redactor) {
  catch_stop_signals();
  Screen screen;
  feed.refresh(scene);
  // A replay plays one interval each second.
  const auto period = [&] { return scene.replay ? 1 : choices.interval; };
  double next_refresh = steady_seconds() + period();
  while (!choices.wants_to_quit && stop_signal() == 0) {
    // The feed goes on from the real scene.
    const std::optional<top::Scene> hidden = redactor.is_on() ? std::optional(redacted(scene, redactor)) : std::nullopt;
    top::View view(hidden ? *hidden : scene, choices, screen.columns(), screen.lines());
    screen.show(view.page());
    // A signal that came while drawing does not end the wait, so that must not last a long interval.
    bool wants_refresh = feed.wait(std::min(deadline_at(next_refresh), deadline_in(1)));
    const auto keys = screen.pressed_keys();
    if (!keys) return;
    const top::Choices before = choices;
    for (const char32_t key : *keys) {
      // An answer that came with its question was typed or pasted without seeing that.
      if (choices.in_question && choices.in_question != before.in_question) break;
      if (!choices.wants_to_quit) view.press(key, choices);
      if (const auto order = std::exchange(choices.end_order, {})) choices.message = carry_out(*order);
      if (const auto move = std::exchange(choices.move, {})) feed.move(*move, scene, choices);
    }
    if (choices.interval != before.interval) {
      feed.set_interval(choices.interval);
      next_refresh = std::min(next_refresh, steady_seconds() + period());
      feed.move({top::Move::To::later, 0}, scene, choices);  // draws a replay's graphs anew
    }
    wants_refresh |= before.is_paused && !scene.replay;
    if (steady_seconds() >= next_refresh) {
      next_refresh = next_time(next_refresh, period());
      wants_refresh = true;
    }
    if (wants_refresh && !choices.is_paused) feed.refresh(scene);
  }
}

void print_json_lines(top::LocalFeed& feed, double interval, Redactor& redactor) {
  catch_stop_signals();
  double next = steady_seconds();
  while (print_as_a_line(feed.look(), redactor) && sleep_until(deadline_at(next = next_time(next, interval)))) continue;
}

int replay(const Arguments& arguments, top::Choices choices, Redactor& redactor) {
  choices.interval = std::max(std::round(choices.interval), 1.0);
  choices.is_paused = arguments.has(option::at);
  top::ReplayFeed feed(*arguments.text(replayed), request_for(arguments, {}).selection, arguments.time(option::at),
                       choices.interval);
  if (arguments.has(json_lines)) {
    while (print_as_a_line(feed.look(), redactor) && feed.advance()) continue;
  } else {
    watch(feed, {{top::Machine()}}, choices, redactor);
  }
  return 0;
}

int run_top(const Arguments& arguments) {
  arguments.forbid_together(json_lines, option::hosts);
  arguments.forbid_together(replayed, option::hosts);
  refuse_at_without_a_file(arguments);
  const std::optional<std::string> list = arguments.text(option::hosts);
  const std::vector<std::string> names = list ? hosts::names_in(*list) : std::vector<std::string>();
  const double longest_interval = arguments.has(replayed) ? 900 : 60;
  const top::Choices choices{.interval = arguments.number(refresh_interval, 0.2, longest_interval).value_or(1)};
  const Request request = live_request(arguments, {"nvlink.active"});
  if (!arguments.has(json_lines) && (!is_terminal(standard_output) || !is_terminal(standard_input))) {
    refuse_arguments(
        arguments.has(replayed)
            ? "top needs a terminal. To print the samples of a history, add --json"
            : "top needs a terminal. For a log, use: gpufacts --query-gpu=index,activity.sm,power.draw -l 1");
  }
  Screen::forget_fixed_size();
  Redactor redactor = redactor_for(arguments);
  if (arguments.has(replayed)) return replay(arguments, choices, redactor);
  if (list) {
    top::Scene scene;
    for (const std::string& name : names) scene.machines.push_back({.host = name});
    top::HostsFeed feed(names, request.selection, choices.interval, request.timeout_seconds);
    watch(feed, std::move(scene), choices, redactor);
    return 0;
  }
  const Snapshot machine = collect(request);
  if (machine.gpus.empty() && failure_of(machine)) return report_faults(machine, arguments);
  top::LocalFeed feed(machine, choices.interval, request.timeout_seconds);
  if (arguments.has(json_lines)) {
    print_json_lines(feed, choices.interval, redactor);
  } else {
    watch(feed, {{top::Machine()}}, choices, redactor);
  }
  return 0;
}

}  // namespace

Command top_command() {
  return {
      "top",
      "Watch what the GPUs really do and who uses them, live or replayed",
      {refresh_interval, option::id, json_lines, replayed, option::at, option::hosts, option::redact, option::timeout},
      run_top};
}

}  // namespace gpufacts
