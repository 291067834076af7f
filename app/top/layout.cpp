#include "top/layout.hpp"

#include <algorithm>

#include "analysis/health/xids.hpp"
#include "analysis/holders.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "top/graphs.hpp"
#include "top/host_list.hpp"
#include "top/margins.hpp"
#include "top/overview.hpp"
#include "views/events.hpp"

namespace gpufacts::top {
namespace {

int height_of(const Page& page) { return static_cast<int>(page.size()); }

Page newest_xids(const std::vector<PlacedGpu>& gpus) {
  constexpr std::ptrdiff_t most_shown = 2;
  std::vector<std::pair<Xid, std::string>> xids;
  for (const PlacedGpu& one : gpus) {
    for (const Xid& xid : one.events().recent_xids) xids.emplace_back(xid, one.title());
  }
  std::ranges::stable_sort(xids, {}, [](const auto& item) { return item.first.time; });
  Page page;
  for (auto item = xids.end() - std::min(std::ssize(xids), most_shown); item != xids.end(); ++item) {
    const auto& [xid, gpu] = *item;
    const bool is_harmless = health::judge_xid(xid.code, "").verdict == health::Verdict::pass;
    page.emplace_back(
        formatted("{} {}: Xid {} ({})", local_time_of_day(xid.time), gpu, xid.code, health::meaning_of_xid(xid.code)),
        is_harmless ? Tone::warning : Tone::bad);
  }
  return page;
}

// Those of the present second stand out. An earlier one has its date where that is another.
Page replayed_events(const Replay& replay, int columns) {
  const std::string now = history::local_text(replay.time);
  Page page;
  for (const history::Event& event : replay.events) {
    const std::string then = local_date_and_time(event.time);
    const std::string time = split(then, ' ')[0] == split(now, ' ')[0] ? local_time_of_day(event.time) : then;
    const Line lead = Line(time, then == now ? Tone::selected : Tone::faint)
                          .add(" ")
                          .add(event.gpu ? place_of(event) + " " : "", Tone::accent);
    const bool is_the_newest = &event == &replay.events.back();
    append(page, is_the_newest ? wrapped(lead, account_of(event), columns, tone_of(event))
                               : Page{Line(lead).add(account_of(event), tone_of(event))});
  }
  return page;
}

// A GPU that does not answer says so in its row. The chosen one comes first, so that each fault can be brought in
// sight.
Page faults(std::vector<PlacedGpu> gpus, const Gpu* chosen) {
  constexpr std::size_t most_shown = 2;
  std::stable_partition(gpus.begin(), gpus.end(), [&](const PlacedGpu& one) { return one.gpu == chosen; });
  Page page;
  for (const PlacedGpu& one : gpus) {
    const Reading<std::string> fault = one.gpu->text("availability.reason");
    if (fault && !one.gpu->fault() && page.size() < most_shown)
      page.emplace_back(formatted("{} is faulty: {}", one.title(), *fault), Tone::bad);
  }
  return page;
}

Page why_activity_is_missing(const Machine& machine, int columns) {
  std::map<std::string, std::vector<unsigned>> gpus_by_reason;
  for (const Gpu& gpu : machine.now.snapshot.gpus) {
    const auto& activity = gpu["activity.sm"];
    if (activity || activity.is(Reason::no_data) || activity.is(Reason::not_read) || gpu.fault()) continue;
    const Missing& why = activity.missing();
    gpus_by_reason[why.detail.empty() ? why.text() : why.detail].push_back(static_cast<unsigned>(gpu.index()));
  }
  Page page;
  for (const auto& [why, gpus] : gpus_by_reason)
    append(page,
           wrapped({}, formatted("No activity readings for {}: {}", gpus_called(gpus), why), columns, Tone::faint));
  return page;
}

Page detail_lines(const PlacedGpu& chosen, int columns, bool has_room) {
  const Gpu& gpu = *chosen.gpu;
  Line title(formatted("{}: {}", chosen.title(), gpu_name(gpu)), Tone::label);
  const auto add = [&](std::string_view label, const std::string& text) {
    const Line part = Line(formatted("  {} ", label), Tone::faint).add(text);
    if (title.width() + part.width() <= columns) title.append(part);
  };
  const auto add_traffic = [&](std::string_view link, GpuKey in, GpuKey out) {
    if (gpu[in] && gpu[out]) add(link, formatted("{} in, {} out", *gpu.shown(in), *gpu.shown(out)));
  };
  if (const auto claimant = claimant_of(gpu)) add("claimed by", *claimant);
  if (const auto clock = gpu.shown("clocks.current.sm")) add("at", *clock);
  add_traffic("NVLink", "nvlink.rx", "nvlink.tx");
  add_traffic("PCIe", "pcie.rx", "pcie.tx");
  Page page{title};
  if (const auto account = memory_account(gpu); account && has_room)
    page.emplace_back("Memory: " + *account, Tone::faint);
  return page;
}

std::string why_no_processes(const Gpu& gpu, const Choices& choices) {
  if (!choices.filter.empty()) return "No process matches the filter.";
  return !gpu.why_no_processes() ? "No processes." : "Processes: " + gpu.processes.missing().text();
}

Frame process_lines(const std::vector<ProcessRow>& rows, const Choices& choices, int columns, int lines) {
  const std::size_t all = rows.size();
  const std::size_t room = std::cmp_greater(lines, all) ? all : static_cast<std::size_t>(std::max(lines - 2, 0));
  const std::optional<std::size_t> selected = room > 0 ? choices.selected_among(rows) : std::nullopt;
  std::size_t first = std::min(choices.first_process, all - room);
  if (selected) first = std::clamp(first, std::max(*selected + 1, room) - room, *selected);

  Page page;
  if (room > 0) {
    Footnotes unshown;
    const auto begin = rows.begin() + static_cast<std::ptrdiff_t>(first);
    page = process_table({begin, begin + static_cast<std::ptrdiff_t>(room)}, columns, ProcessView::live, unshown);
  }
  if (selected) {
    Line& line = page.at(1 + *selected - first);
    line = Line(line.pad_to(columns).text(), Tone::selected);
  }
  if (room < all) page.emplace_back(formatted("{} more; PgUp and PgDn scroll", all - room), Tone::faint);
  return {page, {first, room, all - room}};
}

/// Where not every row has a line, those around the chosen one do.
Page gpu_lines(const Scene& scene, const Gpu* chosen, int columns, int lines) {
  auto [page, chosen_line] = overview(scene, chosen, columns);
  if (height_of(page) <= lines) return page;
  const bool tells_of_more = lines >= 4;
  const int room = std::max(lines - (tells_of_more ? 2 : 1), 1);
  const int hidden = std::max(height_of(page) - 1 - room, 0);
  page.erase(page.begin() + 1,
             page.begin() + 1 + std::clamp(static_cast<int>(chosen_line) - (room + 1) / 2, 0, hidden));
  page.resize(static_cast<std::size_t>(room) + 1);
  if (tells_of_more) page.emplace_back(formatted("{} more; j and k scroll", hidden), Tone::faint);
  return page;
}

/// However many GPUs there are, a usual screen keeps some lines for processes.
int lines_kept_for_processes(int lines) { return lines >= 18 ? std::max(lines / 4, 6) : 0; }

Frame body(const Scene& scene, const std::vector<PlacedGpu>& gpus, const PlacedGpu& chosen, const Choices& choices,
           int columns, int lines) {
  Page notices = faults(gpus, chosen.gpu);
  append(notices, scene.replay ? replayed_events(*scene.replay, columns) : newest_xids(gpus));
  if (!scene.has_hosts()) append(notices, why_activity_is_missing(*chosen.machine, columns));
  Page page = gpu_lines(scene, chosen.gpu, columns, lines - height_of(notices) - lines_kept_for_processes(lines));
  append(page, notices);

  const std::vector<ProcessRow> rows = choices.processes_in(scene);
  const bool is_roomy = lines - height_of(page) >= 16;
  const auto add_part = [&](const Page& part) { is_roomy ? append_paragraph(page, part) : append(page, part); };
  add_part(detail_lines(chosen, columns, is_roomy));
  const int left = lines - height_of(page) - (is_roomy ? 1 : 0);
  const int for_processes =
      std::min(static_cast<int>(rows.size()) + 1, std::max({left * 2 / 5, std::min(left - 3, 9), 4}));
  append(page, graphs(*chosen.gpu, chosen.machine->histories.at(chosen.gpu->index()), choices.interval, columns,
                      left - for_processes));
  const int last = lines - height_of(page) - (is_roomy ? 1 : 0);
  const Frame processes = rows.empty() ? Frame{{Line(why_no_processes(*chosen.gpu, choices), Tone::faint)}}
                                       : process_lines(rows, choices, columns, last);
  add_part(processes.page);
  return {page, processes.window};
}

}  // namespace

Frame layout(const Scene& scene, const Choices& choices, int columns, int lines) {
  if (columns < 1 || lines < 1) return {};
  const std::vector<PlacedGpu> gpus = scene.gpus();
  const PlacedGpu* chosen = gpus.empty() ? nullptr : &gpus[std::min(choices.gpu, gpus.size() - 1)];
  const Machine& machine = chosen != nullptr ? *chosen->machine : scene.machines.front();
  const bool has_title = lines >= 4;
  const bool has_summary = lines >= 12;
  const bool has_gap = lines >= 21 + std::ssize(gpus);
  const int above_the_keys = lines >= 5 || choices.in_question ? lines - 1 : lines;
  const int room = above_the_keys - (has_title ? 1 : 0) - (has_summary ? 1 : 0) - (has_gap ? 1 : 0);
  const bool lists_hosts = scene.machines.size() > 1 && overview_height(scene) > room - lines_kept_for_processes(room);

  Page page;
  if (has_title) page.push_back(title_line(scene, choices, columns));
  if (has_summary) page.push_back(lists_hosts ? summary_of_hosts(scene) : summary_line(scene, machine, columns));
  if (has_gap) page.emplace_back();
  const Frame middle = choices.shows_help  ? Frame{help_lines(scene, lists_hosts)}
                       : lists_hosts       ? host_list(scene, choices, columns, room)
                       : chosen == nullptr ? Frame{gpu_lines(scene, nullptr, columns, room)}
                                           : body(scene, gpus, *chosen, choices, columns, room);
  append(page, middle.page);
  page.resize(static_cast<std::size_t>(above_the_keys));
  if (above_the_keys < lines) page.push_back(key_line(scene, choices, lists_hosts, columns));
  return {cut_to(std::move(page), columns), middle.window};
}

}  // namespace gpufacts::top
