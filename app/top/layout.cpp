#include "top/layout.hpp"

#include <algorithm>

#include "analysis/health/xids.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "top/graphs.hpp"
#include "top/overview.hpp"
#include "views/processes.hpp"

namespace gpufacts::top {
namespace {

int height_of(const Page& page) { return static_cast<int>(page.size()); }

Line title_line(const Scene& scene, const Choices& choices, int columns) {
  const Line state = choices.is_paused ? Line(" paused ", Tone::selected)
                                       : Line(formatted("every {:g} s", choices.interval), Tone::faint);
  Line line = Line("gpufacts top", Tone::label)
                  .add("  ")
                  .add(scene.system.text("host.name").value_or(""))
                  .add("  ")
                  .append(driver_line(scene.system));
  return line.cut_to(columns - state.width() - 1).pad_to(columns - state.width()).append(state);
}

Line key_line(const Choices& choices) {
  if (choices.is_typing)
    return Line("Filter: ", Tone::title)
        .add(choices.filter)
        .add(" ", Tone::selected)
        .add("  Enter keeps it, Esc clears it", Tone::faint);
  Line line;
  const auto key = [&](std::string_view name, const std::string& meaning) {
    line.add(name, Tone::accent).add(" " + meaning + "  ", Tone::faint);
  };
  key("q", "quit");
  key("?", "help");
  key("j/k", choices.only_its_processes ? "GPU (its processes)" : "GPU");
  key("s", formatted("sort: {}", order_names.at(static_cast<std::size_t>(choices.order))));
  key("/", choices.filter.empty() ? "filter" : "filter: " + choices.filter);
  key("p", "pause");
  key("+/-", "interval");
  return line;
}

Page help_lines() {
  constexpr auto entries = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"j k, arrows, 0-9", "Choose a GPU"},
      {"g", "Only its processes, or all"},
      {"s", "Sort processes by memory, GPU, PID, user or age"},
      {"/", "Filter processes; Esc clears"},
      {"PgUp PgDn", "Scroll processes"},
      {"p, space", "Pause"},
      {"+ -", "A longer or shorter interval"},
      {"q", "Quit"},
      {"", ""},
      {"Util", "Time in which any kernel ran, however small"},
      {"SM", "Share of the SMs that had work"},
      {"Tens, DRAM", "Use of the tensor cores and of the memory's bandwidth"},
      {"PCIe, NVLink", "Traffic in, then out"},
  });
  Page page{{"Help", Tone::title}};
  for (const auto& [keys, meaning] : entries) page.push_back(Line(keys, Tone::accent).pad_to(18).add(meaning));
  append_paragraph(page, {{"Any key goes back.", Tone::faint}});
  return page;
}

// The newest Xids, and once why activity is missing.
Page notices(const Scene& scene, int columns) {
  std::vector<std::pair<Xid, std::int64_t>> xids;
  std::map<std::string, std::vector<unsigned>> without_activity;
  for (const LiveGpu& live : scene.gpus) {
    for (const Xid& xid : live.sample->recent_xids) xids.emplace_back(xid, live.gpu.index());
    const auto& activity = live.gpu["activity.sm"];
    if (activity || activity.is(Reason::no_data) || live.gpu.fault()) continue;
    const Missing& why = activity.missing();
    without_activity[why.detail.empty() ? why.text() : why.detail].push_back(static_cast<unsigned>(live.gpu.index()));
  }
  std::stable_sort(xids.begin(), xids.end(), [](const auto& a, const auto& b) { return a.first.time < b.first.time; });
  Page page;
  for (auto item = xids.end() - std::min<std::ptrdiff_t>(std::ssize(xids), 2); item != xids.end(); ++item) {
    const auto& [xid, gpu] = *item;
    const bool is_harmless = health::judge_xid(xid.code, "").verdict == health::Verdict::pass;
    page.emplace_back(formatted("{} GPU {}: Xid {} ({})", local_timestamp(xid.time).substr(11, 8), gpu, xid.code,
                                health::meaning_of_xid(xid.code)),
                      is_harmless ? Tone::warning : Tone::bad);
  }
  for (const auto& [why, gpus] : without_activity)
    append(page, wrapped({}, formatted("No activity for {}: {}", gpus_called(gpus), why), columns, Tone::faint));
  return page;
}

Page detail_lines(const Gpu& gpu, int columns) {
  Line title(formatted("GPU {}: {}", gpu.index(), gpu_name(gpu)), Tone::label);
  const auto add_traffic = [&](std::string_view link, GpuKey in, GpuKey out) {
    if (!gpu[in] || !gpu[out]) return;
    const Line traffic =
        Line(formatted("  {} ", link), Tone::faint).add(formatted("{} in, {} out", *gpu.shown(in), *gpu.shown(out)));
    if (title.width() + traffic.width() <= columns) title.append(traffic);
  };
  add_traffic("NVLink", "nvlink.rx", "nvlink.tx");
  add_traffic("PCIe", "pcie.rx", "pcie.tx");
  Page page{title};
  if (const auto account = memory_account(gpu)) page.emplace_back("Memory: " + *account, Tone::faint);
  return page;
}

bool comes_first(const Process& a, const Process& b, Order order) {
  switch (order) {
    case Order::memory: return a.number("used_memory").value_or(-1) > b.number("used_memory").value_or(-1);
    case Order::pid: return a.number("pid").value_or(0) < b.number("pid").value_or(0);
    case Order::user: return a.text("user").value_or("~") < b.text("user").value_or("~");
    case Order::age: return a.number("age").value_or(-1) > b.number("age").value_or(-1);
    default: return false;
  }
}

std::vector<ProcessRow> chosen_processes(const Scene& scene, const Choices& choices) {
  std::vector<ProcessRow> rows;
  for (std::size_t i = 0; i < scene.gpus.size(); ++i) {
    if (!choices.only_its_processes || i == choices.gpu) add_process_rows(rows, scene.gpus[i].gpu);
  }
  const std::string wanted = lower(choices.filter);
  const auto holds_it = [&](const Record::Entry& entry) {
    const bool is_searched = entry.field->type() == Type::text || entry.field->name == "pid";
    return is_searched && entry.reading && contains(lower(display(*entry.reading, entry.field->unit)), wanted);
  };
  std::erase_if(rows, [&](const ProcessRow& row) {
    return std::none_of(row.process->entries().begin(), row.process->entries().end(), holds_it);
  });
  std::stable_sort(rows.begin(), rows.end(), [&](const ProcessRow& a, const ProcessRow& b) {
    return comes_first(*a.process, *b.process, choices.order);
  });
  return rows;
}

Frame process_lines(std::vector<ProcessRow> rows, const Scene& scene, const Choices& choices, int columns, int lines) {
  if (lines < 1) return {};
  if (rows.empty()) {
    const Gpu& gpu = scene.gpus.at(choices.gpu).gpu;
    const bool is_known = gpu.processes || !gpu.mig.empty();
    const std::string why = !choices.filter.empty() ? "No process matches the filter."
                            : is_known              ? "No processes."
                                                    : "Processes: " + gpu.processes.missing().text();
    return {Page{Line(why, Tone::faint)}};
  }
  const std::size_t all = rows.size();
  const std::size_t room =
      static_cast<std::size_t>(lines) > all ? all : static_cast<std::size_t>(std::max(lines - 2, 0));
  rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(std::min(choices.first_process, all - room)));
  rows.resize(room);
  Footnotes unshown;
  Page page = rows.empty() ? Page() : process_table(rows, columns, unshown);
  if (room < all) page.emplace_back(formatted("{} more; PgUp and PgDn scroll", all - room), Tone::faint);
  return {page, {room, all - room}};
}

Frame body(const Scene& scene, const Choices& choices, int columns, int lines) {
  if (scene.gpus.empty()) return {Page{Line("The driver reports no GPU.")}};
  Page page = overview(scene, choices.gpu, columns);
  // Where not every GPU has a line, those around the chosen one do.
  const Page news = notices(scene, columns);
  const int room = std::max(lines - 1 - height_of(news), 1);
  if (height_of(page) - 1 > room) {
    page.erase(page.begin() + 1, page.begin() + 1 + std::max(0, static_cast<int>(choices.gpu) + 1 - room));
    page.resize(static_cast<std::size_t>(room) + 1);
  }
  append(page, news);

  const Gpu& gpu = scene.gpus.at(choices.gpu).gpu;
  const bool is_roomy = lines - height_of(page) >= 16;
  const auto add_part = [&](const Page& part) { is_roomy ? append_paragraph(page, part) : append(page, part); };
  append_paragraph(page, detail_lines(gpu, columns));
  const std::vector<ProcessRow> rows = chosen_processes(scene, choices);
  const int left = lines - height_of(page) - (is_roomy ? 2 : 0);
  const int for_processes = std::min(static_cast<int>(rows.size()) + 1, std::max(left * 2 / 5, std::min(left - 3, 6)));
  add_part(graphs(gpu, scene.histories.at(choices.gpu), columns, left - for_processes));
  const Frame processes = process_lines(rows, scene, choices, columns, lines - height_of(page) - (is_roomy ? 1 : 0));
  add_part(processes.page);
  return {page, processes.processes};
}

}  // namespace

Frame layout(const Scene& scene, const Choices& choices, int columns, int lines) {
  if (columns < 1 || lines < 1) return {};
  Page page;
  if (lines >= 4) page.push_back(title_line(scene, choices, columns));
  if (lines >= 20 + std::ssize(scene.gpus)) page.emplace_back();
  const int above_the_keys = lines >= 5 ? lines - 1 : lines;
  const Frame middle =
      choices.shows_help ? Frame{help_lines()} : body(scene, choices, columns, above_the_keys - height_of(page));
  append(page, middle.page);
  page.resize(static_cast<std::size_t>(above_the_keys));
  if (above_the_keys < lines) page.push_back(key_line(choices));
  for (Line& line : page) line = line.cut_to(columns);
  return {page, middle.processes};
}

}  // namespace gpufacts::top
