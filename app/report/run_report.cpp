#include "report/run_report.hpp"

#include "base/format.hpp"
#include "report/charts.hpp"
#include "views/parts.hpp"
#include "views/run.hpp"

namespace gpufacts {

Html recording_section(const Recording& recording, const Reading<Stretch>& working) {
  std::vector<std::vector<Html>> rows;
  for (const auto& [label, value] : figures_of(recording, working)) rows.push_back({label, value});
  return Html::element("h2", formatted("GPU {}: {}", recording.gpu.index(), gpu_name(recording.gpu))) +
         html_table({}, rows) + timeline_charts(recording);
}

std::string run_report(const Run& run) {
  Html body = Html::element("h1", "What the work cost") + Html::element("p", run_headline(run));
  for (const auto& problems : {run.problems, outages_of(run)}) {
    for (const Problem& problem : problems)
      body += Html::element(R"(p class="warn")", problem.message + " " + problem.advice);
  }
  for (const std::string& note : left_out_notes(run)) body += Html::element("p", note);
  Html findings;
  for (const FindingGroup& group : finding_groups(run)) {
    Html item;
    for (const std::string& evidence : group.evidence) item += Html::element("div", evidence);
    findings += Html::element("li", item + Html::element(R"(div class="faint")", group.advice));
  }
  if (!run.findings.empty()) body += Html::element("h2", "Findings") + Html::element("ol", findings);
  for (const RunGpu& gpu : run.gpus) {
    if (!gpu.left_out || run.gpus.size() == 1) body += recording_section(gpu.recording, gpu.working);
  }
  body += Html::element(R"(p class="faint")", run.gpus.empty() ? "No GPU was measured." : whole_board_caveat);
  return body.page("gpufacts run");
}

}  // namespace gpufacts
