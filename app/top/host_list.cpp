#include "top/host_list.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "top/overview.hpp"
#include "views/availability.hpp"
#include "views/host_rows.hpp"

namespace gpufacts::top {
namespace {

std::string searched_text_of(const HostRow& row) {
  return join({row.host, users_of(row.gpus()), availability_tally(row.gpus()).text(), row.problem.text()}, "\n");
}

std::vector<HostRow> matching_hosts(const Scene& scene, const std::string& filter) {
  std::vector<HostRow> rows;
  for (const Machine& machine : scene.machines) {
    HostRow row = HostRow::of(machine.host, machine.now.snapshot, machine.trouble);
    if (filter.empty() || contains(lower(searched_text_of(row)), lower(filter))) rows.push_back(std::move(row));
  }
  put_problems_first(rows);
  return rows;
}

}  // namespace

Frame host_list(const Scene& scene, const Choices& choices, int columns, int lines) {
  const std::vector<HostRow> rows = matching_hosts(scene, choices.filter);
  Frame frame{.window = {.hosts = std::vector<std::string>()}};
  for (const HostRow& row : rows) frame.window.hosts->push_back(row.host);
  if (rows.empty()) {
    frame.page = {{"No host matches the filter.", Tone::faint}};
    return frame;
  }

  const std::size_t chosen = choices.host_among(*frame.window.hosts);
  const bool all_fit = std::ssize(rows) < lines;
  const std::size_t room = all_fit ? rows.size() : static_cast<std::size_t>(std::max(lines - 2, 1));
  const std::size_t first = std::min(chosen - std::min(chosen, room / 2), rows.size() - room);
  // All rows set the widths, so that the columns stand still while it scrolls.
  Page table = host_table(rows, columns - 1);
  frame.page.push_back(table.front().indented(1));
  for (std::size_t place = first; place < first + room; ++place) {
    const Line& line = table[place + 1];
    frame.page.push_back(place == chosen ? Line(">", Tone::selected).append(line) : line.indented(1));
  }
  frame.window.shown = room;
  if (!all_fit)
    frame.page.emplace_back(formatted("{} more; j, k, PgUp and PgDn scroll", rows.size() - room), Tone::faint);

  if (rows[chosen].machine != nullptr) {
    const Page gpus = overview(scene.only(rows[chosen].host), nullptr, columns).page;
    if (std::ssize(frame.page) + 1 + std::ssize(gpus) <= lines) append_paragraph(frame.page, gpus);
  }
  return frame;
}

}  // namespace gpufacts::top
