#include "views/profile.hpp"

#include "analysis/findings/case.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "terminal/table.hpp"
#include "views/ranks.hpp"
#include "views/run_notes.hpp"

namespace gpufacts {
namespace {

constexpr std::size_t most_shown_parts = 3;
constexpr std::size_t most_operators = 6;
constexpr std::size_t most_rank_rows = 6;
constexpr std::size_t most_driver_calls = 3;
constexpr std::size_t most_named_classes = 4;

Page titled(const std::string& title, const Page& lines, int columns) {
  Page page = wrapped({}, title, columns, Tone::title);
  append(page, lines);
  return page;
}

/// A last cell that does not fit gets a line of its own.
Page table_lines(const TextTable& texts, int columns) {
  if (texts.rows.empty()) return {};
  const std::size_t last = texts.headings.size() - 1;
  Table front(texts.alignments);
  front.add_headings({texts.headings.begin(), texts.headings.end() - 1});
  for (const std::vector<std::string>& row : texts.rows) front.add_row({row.begin(), row.end() - 1});
  const int room = columns - front.width();
  const auto fits = [&](const std::vector<std::string>& row) { return Line(row.back()).width() <= room; };
  const bool has_last_column = std::ranges::any_of(texts.rows, fits);

  Table table(texts.alignments);
  table.add_headings({texts.headings.begin(), texts.headings.end() - (has_last_column ? 0 : 1)});
  for (const std::vector<std::string>& row : texts.rows) {
    table.add_row({row.begin(), row.end() - (fits(row) ? 0 : 1)});
    if (fits(row)) continue;
    std::vector<Line> below(last);
    below.back().add("  " + row.back(), Tone::faint);
    table.add_open_row(below);
  }
  return titled(texts.title, table.lines_within(columns, last), columns);
}

/// Sizes that would make a name wider than the room go to the line below it.
Table operator_rows(const OperatorTable& operators, int room) {
  const bool has_limits =
      std::ranges::any_of(operators.rows, [](const OperatorRow& row) { return !row.share_of_limit.empty(); });
  Table table("rrlrl");
  table.add_headings({"Share", operators.time_heading, "Operator or kernel", "Rate", has_limits ? "Of its limit" : ""});
  for (const OperatorRow& row : operators.rows) {
    const bool fits = Line(row.full_name()).width() <= room;
    table.add_row({{percent_text(row.share), Tone::accent},
                   row.time,
                   fits ? row.full_name() : row.name,
                   row.rate,
                   row.share_of_limit});
    Line below = fits ? Line() : Line(row.sizes.empty() ? "" : row.sizes + "  ");
    for (const Line& detail : {below.add(row.line, Tone::faint), Line(row.launch, Tone::faint)}) {
      if (detail.width() > 0) table.add_open_row({{}, {}, detail.indented(2)});
    }
  }
  return table;
}

Page operator_lines(const OperatorTable& operators, int columns) {
  constexpr std::size_t name_column = 2;
  int widest = 0;
  for (const OperatorRow& row : operators.rows) widest = std::max(widest, Line(row.full_name()).width());
  const int room = widest + columns - operator_rows(operators, widest).width();
  const Page lines = operator_rows(operators, room).lines_within(columns, name_column);
  return operators.rows.empty() ? Page() : titled(operators.title, lines, columns);
}

std::string class_list(const GroupTable& kernels) {
  std::vector<std::string> parts;
  for (const ProfileGroup& group : kernels.groups) {
    if (parts.size() < most_named_classes) parts.push_back(formatted("{} {}", group.label, percent_text(group.share)));
  }
  return join(parts, ", ");
}

Page kernel_lines(const GroupTable& kernels, int columns) {
  Table table("rrl");
  table.add_headings({"Share", "Count", "Kernel"});
  for (const ProfileGroup& group : kernels.groups) {
    table.add_row({{percent_text(group.share), Tone::accent}, group.count, {group.label, Tone::label}});
    for (const ProfileGroup::Part& part : group.parts) {
      table.add_row({{percent_text(part.share), Tone::faint}, {part.detail, Tone::faint}, "  " + part.name});
    }
  }
  return table.lines_within(columns, 2);
}

Page idle_lines(const GroupTable& idle, int columns) {
  constexpr int share_columns = 5;
  Page page;
  for (const ProfileGroup& group : idle.groups) {
    page.push_back(Line(percent_text(group.share), Tone::accent)
                       .right_aligned(share_columns)
                       .add("  ")
                       .add(group.label, Tone::label));
    for (const ProfileGroup::Part& part : group.parts) {
      Line line = Line(percent_text(part.share), Tone::faint).right_aligned(share_columns).add("    ");
      const int indent = line.width();
      line.add(part.name);
      const Line inside(part.detail.empty() ? "" : "in " + part.detail, Tone::faint);
      const bool fits = line.width() + 1 + inside.width() <= columns;
      if (fits && !part.detail.empty()) line.add(" ").append(inside);
      page.push_back(line.cut_to(columns));
      if (!fits && !part.detail.empty()) page.push_back(inside.indented(indent).cut_to(columns));
    }
  }
  return page;
}

Page work_lines(const Run& run, int columns) {
  const GroupTable kernels = kernel_groups(run, most_shown_parts);
  if (!run.profile->processes.front().has_operators()) {
    Page page = titled(kernels.title, kernel_lines(kernels, columns), columns);
    append(page, wrapped({}, no_operators, columns, Tone::faint));
    return page;
  }
  const OperatorTable operators = operator_table(*run.profile, most_operators);
  Page page = operator_lines(operators, columns);
  if (!kernels.groups.empty()) append(page, wrapped("All kernels: ", class_list(kernels), columns));
  append(page, wrapped({}, operators.note, columns, Tone::faint));
  return page;
}

/// In place of all the tables.
Page time_in_brief(const Run& run, int columns) {
  const GroupTable idle = idle_groups(run, 0);
  const std::string cause = idle.groups.empty() ? "" : formatted("; most: {}", lower(idle.groups.front().label));
  return cut_to({Line("All kernels: ", Tone::title).add(class_list(kernel_groups(run, 0))), idle.title + cause + "."},
                columns);
}

}  // namespace

Page step_lines(const Run& run, int columns) {
  if (run.profile->processes.empty()) return {};
  const StepText step = step_text(run);
  const Line lead("Step: ", Tone::title);
  Page page = wrapped(lead, step.answer, columns);
  if (is_large_job(run)) return page;
  if (!step.details.empty()) append(page, wrapped(Line().pad_to(lead.width()), step.details, columns, Tone::faint));
  return page;
}

Page rank_lines(const Run& run, int columns) {
  const TextTable texts = rank_table(run, most_rank_rows);
  Table table(texts.alignments);
  table.add_headings({texts.headings.begin(), texts.headings.end()});
  for (const std::vector<std::string>& row : texts.rows) table.add_row({row.begin(), row.end()});
  return texts.rows.empty() ? Page()
                            : titled(texts.title, table.lines_within(columns, texts.headings.size() - 1), columns);
}

Page profile_tables(const Run& run, int columns) {
  const Profile& profile = *run.profile;
  if (is_large_job(run) && !profile.processes.empty()) return time_in_brief(run, columns);
  Page page;
  if (!profile.processes.empty()) {
    page = table_lines(phase_table(profile), columns);
    append_paragraph(page, work_lines(run, columns));
    const GroupTable idle = idle_groups(run, most_shown_parts);
    append_paragraph(page, titled(idle.title, idle_lines(idle, columns), columns));
    append_paragraph(page, table_lines(driver_call_table(profile, most_driver_calls), columns));
  }
  append_paragraph(page, table_lines(region_table(profile), columns));
  return page;
}

}  // namespace gpufacts
