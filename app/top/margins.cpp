#include "top/margins.hpp"

#include <algorithm>

#include "analysis/holders.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "terminal/bars.hpp"
#include "views/availability.hpp"
#include "views/parts.hpp"

namespace gpufacts::top {
namespace {

Line with_right_part(const Line& left, const Line& right, int columns) {
  return left.cut_to(columns - right.width() - 1).pad_to(columns - right.width()).append(right);
}

Line host_load(const Machine& machine, int bar_columns) {
  const System& system = machine.now.snapshot.system;
  Line line;
  const auto add = [&](const std::string& label, const std::string& figure, double share, Tone tone) {
    line.add(line.width() > 0 ? "  " : "").add(label, Tone::title).add(figure);
    if (bar_columns > 0) line.add(" ").append(thin_bar(share, bar_columns, tone));
  };
  const std::string host = machine.host.empty() ? "Host" : machine.host;
  if (const auto cpu = system.number("host.utilization.cpu"))
    add(host + " CPU ", formatted("{:3.0f}%", *cpu), *cpu / 100, Tone::good);
  const Reading<double> used = system.number("host.memory.used");
  const Reading<double> total = system.number("host.memory.total");
  const std::string memory_label = line.width() > 0 ? "RAM " : host + " RAM ";
  if (used && total)
    add(memory_label, formatted("{:.1f}/{:.0f} GiB", *used / gibibyte, *total / gibibyte), *used / *total,
        Tone::accent);
  return line;
}

Line question_about(const Process& process, int columns) {
  Line answers("? ", Tone::bad);
  if (can_ask_to_end) answers.add("y", Tone::accent).add(" SIGTERM  ");
  answers.add("K", Tone::accent).add(can_ask_to_end ? " SIGKILL  " : " kill  ").add("n", Tone::accent).add(" no");
  const std::string subject =
      formatted("End {} of {}, {}", process.shown("pid").value_or(""), process.text("user").value_or("an unknown user"),
                short_command(process).value_or(""));
  return Line(subject, Tone::bad).cut_to(columns - answers.width()).append(answers);
}

Line replay_title(const Scene& scene, const Choices& choices, int columns) {
  const Replay& replay = *scene.replay;
  const Line left = Line("gpufacts top", Tone::label)
                        .add("  ")
                        .add("replay", Tone::warning)
                        .add("  ")
                        .add(scene.machines.front().now.snapshot.system.text("host.name").value_or(""));
  Line state(replay.is_minute ? "1-minute means  " : replay.is_at_the_end ? "the end  " : "", Tone::faint);
  state.add(history::local_text(replay.time), Tone::title).add("  ");
  state.append(choices.is_paused ? Line(" paused ", Tone::selected)
                                 : Line(formatted("×{:g}", choices.interval), Tone::faint).right_aligned(8));
  return with_right_part(left, state, columns);
}

Line prompt(std::string_view label, const std::string& typed, std::string_view hint) {
  return Line(label, Tone::title).add(typed).add(" ", Tone::selected).add("  ").add(hint, Tone::faint);
}

using HelpEntry = std::pair<std::string_view, std::string_view>;

constexpr auto live_keys = std::to_array<HelpEntry>({
    {"j k, ← →, 0-9", "Choose a GPU; g shows only its processes"},
    {"↑ ↓", "Select a process; PgUp and PgDn scroll"},
    {"x", "End the selected process; asks first"},
    {"s", "Sort by memory, GPU, PID, user, age, util or idle time"},
    {"/", "Filter processes; Esc clears"},
    {"p, space", "Pause; + and - change the interval"},
    {"q", "Quit"},
});

constexpr auto replay_keys = std::to_array<HelpEntry>({
    {"← →", "Step back or forward; + and - change the step"},
    {", .  < >", "Jump a minute or an hour; Home and End go to the ends"},
    {"n b", "Go to the next event, or back to the one before"},
    {"t", "Go to a time that you type"},
    {"p, space", "Play a step each second, or pause"},
    {"j k, 0-9", "Choose a GPU; g shows only its processes"},
    {"↑ ↓, s, /, q", "Select, sort and filter processes; quit"},
});

constexpr auto host_list_keys = std::to_array<HelpEntry>({
    {"j k, ↑ ↓", "Choose a host; PgUp, PgDn, Home and End go further"},
    {"Enter", "Open it, for its GPUs and processes; Esc comes back"},
    {"/", "Filter by host, user, state or problem; Esc clears"},
    {"p, space", "Pause; + and - change the interval"},
    {"q", "Quit"},
    {"", ""},
    {"GPUs", "A mark for each GPU, as the second line explains"},
    {"held", "Taken, but without work for 10 s or more"},
    {"Util", "Time in which any kernel ran, as the mean of its GPUs"},
});

Line tally_of(const Scene& scene, MarkKey marks) {
  std::vector<const Gpu*> gpus;
  for (const PlacedGpu& one : scene.gpus()) gpus.push_back(one.gpu);
  return availability_tally(gpus, marks);
}

}  // namespace

Line title_line(const Scene& scene, const Choices& choices, int columns) {
  if (scene.replay) return replay_title(scene, choices, columns);
  const System& system = scene.machines.front().now.snapshot.system;
  Line line = Line("gpufacts top", Tone::label).add("  ");
  if (choices.has_opened_the_host) {
    line.add(choices.host).add("  ").append(driver_line(system));
  } else if (scene.has_hosts()) {
    const auto down = std::ranges::count_if(scene.machines, [](const Machine& one) { return one.trouble.has_value(); });
    line.add(counted(scene.machines.size(), "host")).add(down > 0 ? formatted(", {} not read", down) : "", Tone::bad);
  } else {
    line.add(system.text("host.name").value_or("")).add("  ").append(driver_line(system));
  }
  const std::optional<WallTime> time = parse_utc_timestamp(system.text("timestamp").value_or(""));
  Line state(time && !scene.has_hosts() ? local_time_of_day(*time) + "  " : "");
  state.append(choices.is_paused ? Line(" paused ", Tone::selected)
                                 : Line(formatted("every {:g} s", choices.interval), Tone::faint));
  return with_right_part(line, state, columns);
}

Line summary_line(const Scene& scene, const Machine& machine, int columns) {
  constexpr int longest_bar = 20;
  const Line tally = tally_of(scene, MarkKey::none);
  const int bar_columns = std::min((columns - 70) / 2, longest_bar);
  return with_right_part(tally, host_load(machine, bar_columns >= 5 ? bar_columns : 0), columns);
}

Line summary_of_hosts(const Scene& scene) { return tally_of(scene, MarkKey::explained); }

Line key_line(const Scene& scene, const Choices& choices, bool lists_hosts, int columns) {
  if (choices.in_question) return question_about(*choices.in_question, columns);
  if (choices.message) return *choices.message;
  if (choices.is_typing) return prompt("Filter: ", choices.filter, "Enter keeps it, Esc clears it");
  if (choices.typed_time) return prompt("Go to: ", *choices.typed_time, "03:12, yesterday 18:00 or 2h; Esc cancels");
  Line line;
  const auto key = [&](std::string_view name, const std::string& meaning) {
    const Line entry = Line(name, Tone::accent).add(" " + meaning, Tone::faint);
    if (line.width() + entry.width() <= columns) line.append(entry).add("  ");
  };
  key("q", "quit");
  key("?", "help");
  if (lists_hosts) {
    key("j/k", "host");
    key("Enter", "open");
    key("/", choices.filter.empty() ? "filter" : "filter: " + choices.filter);
    key("p", "pause");
    key("+/-", "interval");
    return line;
  }
  if (choices.has_opened_the_host) key("Esc", "hosts");
  if (scene.replay) {
    key("←→", formatted("step {}", short_duration(choices.interval)));
    key("n/b", "event");
    key("t", "time");
    key("p", choices.is_paused ? "play" : "pause");
    key("+/-", "step size");
  }
  key("j/k", choices.only_its_processes ? "GPU (its processes)" : "GPU");
  if (!choices.filter.empty()) key("/", "filter: " + choices.filter);
  key("s", formatted("sort: {}", order_names.at(static_cast<std::size_t>(choices.order))));
  key("↑↓", "select");
  if (!scene.replay) key("x", "end");
  if (choices.filter.empty()) key("/", "filter");
  if (scene.replay) return line;
  key("p", "pause");
  key("+/-", "interval");
  return line;
}

Page help_lines(const Scene& scene, bool lists_hosts) {
  constexpr auto columns = std::to_array<HelpEntry>({
      {"", ""},
      {"held", "Taken, but without work for 10 s or more"},
      {"Util", "Time in which any kernel ran, however small"},
      {"SM, Tens", "Use of the SMs, and of their tensor cores"},
      {"Mem BW", "Use of the memory's bandwidth, not of its space"},
      {"PCIe, NVLink", "Traffic in, then out"},
      {"Idle", "Time since its last work; > means at least"},
      {"CPU, RAM", "A process's share of one core, and its host memory"},
  });
  Page page{{"Help", Tone::title}};
  const auto add = [&](const HelpEntry& entry) {
    page.push_back(Line(entry.first, Tone::accent).pad_to(16).add(entry.second));
  };
  if (lists_hosts) {
    std::ranges::for_each(host_list_keys, add);
  } else {
    std::ranges::for_each(scene.replay ? replay_keys : live_keys, add);
    std::ranges::for_each(columns, add);
  }
  append_paragraph(page, {{"Press any key to go back.", Tone::faint}});
  return page;
}

}  // namespace gpufacts::top
