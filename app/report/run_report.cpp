#include "report/run_report.hpp"

#include "analysis/thinned_run.hpp"
#include "base/format.hpp"
#include "report/charts.hpp"
#include "report/profile_tables.hpp"
#include "views/job_gpus.hpp"
#include "views/parts.hpp"
#include "views/run.hpp"

namespace gpufacts {
namespace {

constexpr std::string_view timeline_script =
#include "timeline.js.inc"
    ;
constexpr std::string_view flame_script =
#include "flame_graph.js.inc"
    ;

constexpr std::size_t most_charted_gpus_of_a_large_job = 4;

Html findings_list(const std::vector<FindingGroup>& groups) {
  if (groups.empty()) return {};
  Html items;
  for (const FindingGroup& group : groups) {
    Html item = group.headline.empty() ? Html() : Html::element("b", group.headline);
    for (const std::string& evidence : group.evidence) item += Html::element("div", evidence);
    item += Html::element("div", group.advice);
    if (!group.command.empty()) item += Html::element("pre", group.command);
    items += Html::element("li", item);
  }
  return Html::element("h2", "Findings") + Html::element("ol", items);
}

/// A row for each finding of this GPU, under its number in the list.
std::vector<Marks> marks_of(const std::vector<FindingGroup>& groups, const RunGpu& gpu) {
  std::vector<Marks> rows;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    for (const Finding* finding : groups[i].members) {
      if (finding->gpu != gpu.recording.gpu.index() || (finding->times.empty() && !gpu.working)) continue;
      rows.push_back({.name = formatted("{}. {}", i + 1, id_of(finding->id)), .spans = finding->times});
      if (finding->times.empty()) rows.back().spans = {{gpu.working->start, gpu.working->end}};
    }
  }
  return rows;
}

/// From the first work of any of the GPUs to the last, with a margin that shows its edges.
TimeSpan working_view(const std::vector<const RunGpu*>& gpus, double duration) {
  constexpr double margin_share = 0.03;
  TimeSpan span{duration, 0};
  for (const RunGpu* gpu : gpus) {
    if (gpu->working) span = {std::min(span.start, gpu->working->start), std::max(span.end, gpu->working->end)};
  }
  const double margin = margin_share * span.seconds();
  span = {std::max(0.0, span.start - margin), std::min(duration, span.end + margin)};
  return span.seconds() >= shortest_axis_seconds ? span : TimeSpan{0, duration};
}

/// The GPUs that get figures and charts of their own.
std::vector<const RunGpu*> charted_gpus(const Run& run) {
  std::vector<const RunGpu*> gpus = shown_gpus(run);
  if (!is_large_job(run)) return gpus;
  std::erase_if(gpus, [](const RunGpu* gpu) { return has_dropped_timeline(*gpu); });
  gpus.resize(std::min(gpus.size(), most_charted_gpus_of_a_large_job));
  return gpus;
}

Html note_on_slim_processes(const Run& run) {
  const std::vector<TracedProcess>& processes = run.profile->processes;
  if (processes.size() <= most_whole_processes) return {};
  const std::ptrdiff_t whole = std::ssize(processes) - std::ranges::count_if(processes, is_slim);
  return Html::element(R"(p class="faint")", formatted("The stacks below are those of {} of the {} processes, whose "
                                                       "kernels took longest.",
                                                       whole, processes.size()));
}

Html zoom_controls() {
  return Html::element(
      "p", Html::element(R"(button value="working")", "Working span") +
               Html::element(R"(button value="whole")", "Whole run") +
               Html::element(R"(span class="faint")", "Drag across a chart to zoom, and point at it to read values."));
}

}  // namespace

Html recording_figures(const Recording& recording, const Reading<Interval>& working) {
  std::vector<std::vector<Html>> rows;
  for (const auto& [label, value] : figures_of(recording, working)) rows.push_back({label, value});
  return Html::element("h2", formatted("GPU {}: {}", recording.gpu.index(), gpu_name(recording.gpu))) +
         html_table({}, rows);
}

std::string run_report(const Run& run) {
  Html body = Html::element("h1", run.profile ? "Where the time went" : "What the work cost") +
              Html::element("p", run_headline(run));
  for (const auto& problems :
       {run.problems, outages_of(run), run.profile ? run.profile->problems : std::vector<Problem>()}) {
    for (const Problem& problem : is_large_job(run) ? in_brief(problems) : problems)
      body += Html::element(R"(p class="warn")", problem.message + " " + problem.advice);
  }
  for (const std::string& note : notes_on_gpus(run)) body += Html::element("p", note);
  const std::vector<FindingGroup> groups = finding_groups(run);
  if (run.profile) body += step_section(run);
  body += findings_list(groups) + rank_section(run);
  if (run.profile) body += note_on_slim_processes(run) + time_sections(run);

  const std::vector<const RunGpu*> shown = charted_gpus(run);
  // The report of `run` stays free of scripts, so it shows the whole run.
  const bool is_interactive = run.profile && !shown.empty();
  TimeAxis axis = time_axis(run.duration, shown.size());
  if (is_interactive) axis.shown = working_view(shown, run.duration);
  if (run.profile) body += steps_section(*run.profile, axis) + regions_section(*run.profile, axis);
  for (const RunGpu* gpu : shown) {
    body += recording_figures(gpu->recording, gpu->working);
    if (!gpu->recording.has_timeline) {
      body += Html::element(R"(p class="faint")", "Its readings over time: not in this file.");
      continue;
    }
    if (is_interactive) body += zoom_controls();
    body += mark_chart("Findings", axis, marks_of(groups, *gpu)) + timeline_charts(gpu->recording, axis);
  }
  body += host_chart(run.host, axis);
  if (is_large_job(run) && !run.gpus.empty()) {
    body += titled_table(spread_of_gpus(shown_gpus(run))) + titled_table(table_of_all_gpus(shown_gpus(run)));
  }
  body += Html::element(R"(p class="faint")", run.gpus.empty() ? "No GPU was measured." : whole_board_caveat);
  const std::string scripts = is_interactive ? formatted("{}{}", timeline_script, flame_script) : "";
  return body.page(run.profile ? "gpufacts profile" : "gpufacts run", scripts);
}

}  // namespace gpufacts
