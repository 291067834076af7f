#include "views/bench.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/grouping.hpp"
#include "base/text.hpp"
#include "terminal/bars.hpp"
#include "terminal/table.hpp"

namespace gpufacts {
namespace {
using bench::Result;

Line figure(const Reading<double>& number, Unit unit, Tone tone = Tone::plain) {
  if (!number) return {"-", Tone::faint};
  return {display_number(*number, unit), tone};
}

std::vector<Line> result_cells(const Result& result, int bar_columns) {
  const Unit unit = result.test->unit;
  const Reading<double> share = combine(result.measured, result.peak, std::divides<>());
  Line measured = Line(result.is_lower_bound ? ">=" : "").append(figure(result.measured, unit, Tone::title));
  // The unit stands once, where both figures have the same prefix.
  const std::string peak = figure(result.peak, unit).text();
  const std::size_t space = peak.find(' ');
  const bool shares_unit = space != std::string::npos && measured.text().ends_with(peak.substr(space));
  return {result.title(),
          measured,
          figure(result.spread, Unit::percent, Tone::faint),
          Line(shares_unit ? peak.substr(0, space) : peak),
          share ? bar(*share, bar_columns, result.note.empty() || result.is_lower_bound ? Tone::good : Tone::warning)
                      .append(figure(100 * *share, Unit::percent).right_aligned(5))
                : Line(),
          figure(result.clock, Unit::hertz),
          result.share_at_clock ? Line(formatted("{:.1f}%", *result.share_at_clock)) : Line("-", Tone::faint)};
}

Page result_table(const std::vector<Result>& results, int columns) {
  Table table("lrrrlrr");
  table.add_headings({"Test", "Measured", "Spread", "Peak", "Of peak", "Clock", "At clock"});
  for (const Result& result : results) {
    if (result.skipped) {
      table.add_open_row({result.title(), {"skipped: " + *result.skipped, Tone::faint}});
    } else if (result.error) {
      table.add_open_row({result.title(), {"FAILED", Tone::bad}});
    } else {
      table.add_row(result_cells(result, std::clamp(columns - 72, 4, 24)));
    }
  }
  return table.lines_within(columns, 0);
}

Page efficiency_table(const std::vector<Result>& results) {
  Table table("lrr");
  table.add_headings({"Sustained", "Power", "Per joule"});
  for (const Result& result : results) {
    if (result.power.is(Reason::not_read)) continue;
    const std::string_view rate = symbol_of(result.test->unit);
    const std::string symbol = formatted("{}/J", rate.substr(0, rate.find('/')));
    if (result.work_per_joule) {
      table.add_row({result.title(), figure(result.power, Unit::watts), with_prefix(*result.work_per_joule, symbol)});
    } else {
      table.add_open_row({result.title(), {result.work_per_joule.missing().text(), Tone::faint}});
    }
  }
  const Page page = table.lines();
  return page.size() > 1 ? page : Page();
}

Page result_notes(const std::vector<Result>& results, int columns) {
  Grouping<std::pair<std::string, Tone>, std::string> titles_by_note;
  for (const Result& result : results) {
    const auto add = [&](const std::string& text, Tone tone) {
      titles_by_note[{text, tone}].push_back(result.title());
    };
    if (result.error) add(*result.error, Tone::bad);
    if (!result.note.empty()) add(result.note, Tone::warning);
    const bool should_have_peak = result.measured && result.test->kind != bench::Kind::latency;
    if (should_have_peak && !result.peak) add("no peak: " + result.peak.missing().text(), Tone::faint);
  }
  Page page;
  for (const auto& [note, titles] : titles_by_note) {
    const auto& [text, tone] = note;
    append(page, wrapped({}, formatted("{}: {}", join(titles, ", "), text), columns, tone));
  }
  return page;
}

}  // namespace

Page bench_view(const std::vector<bench::GpuResults>& gpus, int columns) {
  Page page;
  bool has_tensor_figure = false;
  for (const bench::GpuResults& gpu : gpus) {
    if (gpu.results.empty() && !gpu.refused && !gpu.error && !gpu.hung_in) continue;
    const std::string instance = gpu.instance ? formatted(" MIG {}", *gpu.instance) : "";
    append_paragraph(page,
                     wrapped({}, formatted("GPU {}{}{}{}", gpu.index, instance, gpu.name.empty() ? "" : ": ", gpu.name),
                             columns, Tone::label));
    if (!gpu.results.empty()) append(page, result_table(gpu.results, columns));
    if (gpu.refused) append(page, wrapped("Not run: ", *gpu.refused, columns, Tone::warning));
    if (gpu.error) append(page, wrapped("Stopped: ", *gpu.error, columns, Tone::bad));
    if (gpu.hung_in) append(page, wrapped("Hung in: ", *gpu.hung_in, columns, Tone::bad));
    append_paragraph(page, efficiency_table(gpu.results));
    append_paragraph(page, result_notes(gpu.results, columns));
    has_tensor_figure |= std::any_of(gpu.results.begin(), gpu.results.end(), [](const Result& result) {
      return result.measured && result.test->kind == bench::Kind::tensor;
    });
  }
  if (has_tensor_figure) {
    append_paragraph(
        page,
        wrapped({},
                "These figures are the hardware's ceiling, which real matrix products stay below. "
                "\"At clock\" compares each with the peak at the clock or link speed that the test actually ran at.",
                columns, Tone::faint));
  }
  return page;
}

}  // namespace gpufacts
