#include "views/run_diff.hpp"

#include <cmath>

#include "analysis/findings/case.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "terminal/table.hpp"

namespace gpufacts {
namespace {

/// Of the longer step. A smaller change is within the noise of sampling.
constexpr double least_shown_change = 0.01;
constexpr std::size_t most_shown_changes = 8;

Line figure_text(std::optional<double> figure, Unit unit) {
  if (!figure) return {"n/a", Tone::faint};
  return display_number(*figure, unit);
}

Line figure_change(const FigureChange& figure) {
  if (!figure.before || !figure.after) return {};
  if (figure.unit == Unit::percent) return formatted("{:+.0f} points", *figure.after - *figure.before);
  if (*figure.before <= 0) return {};
  const double percent = 100 * (*figure.after / *figure.before - 1);
  const bool is_a_cost = figure.key.starts_with("step.") && figure.unit != Unit::number && std::abs(percent) >= 2;
  return {formatted("{:+.{}f}%", percent, std::abs(percent) < 10 ? 1 : 0), !is_a_cost    ? Tone::plain
                                                                           : percent < 0 ? Tone::good
                                                                                         : Tone::bad};
}

Page figure_table(const RunComparison& comparison, int columns) {
  Table table("lrrr");
  table.add_headings({"", "Before", "After", "Change"});
  for (const FigureChange& figure : comparison.figures) {
    table.add_row({{figure.label, Tone::label},
                   figure_text(figure.before, figure.unit),
                   figure_text(figure.after, figure.unit),
                   figure_change(figure)});
  }
  return table.lines_within(columns, 0);
}

class ChangeTables {
 public:
  ChangeTables(const RunComparison& comparison, int columns) : is_per_step_(comparison.is_per_step), columns_(columns) {
    if (is_per_step_) whole_ = std::max(*comparison.figures.front().before, *comparison.figures.front().after);
  }

  template <class NameOf>
  [[nodiscard]] Page table(std::string_view title, const std::vector<TimeChange>& rows, NameOf name_of) const {
    Table table("rrrl");
    table.add_headings({"Before", "After", "Change", std::string(title)});
    std::size_t count = 0;
    for (const TimeChange& row : rows) {
      const double change = row.after - row.before;
      if (std::abs(change) <= least_shown_change * whole_ || count == most_shown_changes) break;
      const Line change_text((change < 0 ? "-" : "+") + time_text(std::abs(change)),
                             change < 0 ? Tone::good : Tone::bad);
      table.add_row({time_text(row.before), time_text(row.after), change_text, name_of(row)});
      ++count;
    }
    return count > 0 ? table.lines_within(columns_, 3) : Page();
  }

 private:
  [[nodiscard]] std::string time_text(double time) const {
    return time == 0 ? "-" : is_per_step_ ? display(time, Unit::seconds) : percent_text(time);
  }

  bool is_per_step_;
  int columns_;
  double whole_ = 1;
};

}  // namespace

Page run_diff_view(const RunComparison& comparison, const std::string& before_name, const std::string& after_name,
                   int columns) {
  Page page{Line("Before  ", Tone::label).add(before_name).cut_to(columns),
            Line("After   ", Tone::label).add(after_name).cut_to(columns)};
  append_paragraph(page, figure_table(comparison, columns));

  const ChangeTables tables(comparison, columns);
  const auto label = [](const TimeChange& row) { return std::string(label_of_id(row.group)); };
  const auto line = [](const TimeChange& row) {
    return place_text(Place{{.file = row.file, .line = row.line, .source = row.name}});
  };
  Page changes = tables.table("Class of kernels", comparison.classes, label);
  append_paragraph(changes, tables.table("Kernel", comparison.kernels, [](const TimeChange& row) { return row.name; }));
  append_paragraph(changes, tables.table("Cause of idle time", comparison.causes, label));
  append_paragraph(changes, tables.table("Line where the GPU was idle", comparison.lines, line));
  if (!changes.empty()) {
    append_paragraph(page, {{comparison.is_per_step ? "What changed in each step" : "What changed", Tone::title}});
    append(page, changes);
  }

  Page ending;
  if (!comparison.findings_gone.empty())
    append(ending, wrapped({"Findings that are gone: ", Tone::label}, join(comparison.findings_gone, ", "), columns));
  if (!comparison.findings_new.empty())
    append(ending, wrapped({"New findings: ", Tone::label}, join(comparison.findings_new, ", "), columns));
  if (comparison.is_equal)
    append(ending,
           wrapped({},
                   comparison.is_per_step ? "The steps are within 2% of each other, which is normal from run to run."
                                          : "The totals are within 2% of each other, which is normal from run to run.",
                   columns));
  for (const std::string& note : comparison.notes) append(ending, wrapped({}, note, columns, Tone::faint));
  append_paragraph(page, ending);
  return page;
}

}  // namespace gpufacts
