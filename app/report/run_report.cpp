#include "report/run_report.hpp"

#include "base/format.hpp"
#include "report/charts.hpp"
#include "views/parts.hpp"
#include "views/run.hpp"

namespace gpufacts {

Html recording_section(const track::Recording& recording) {
  std::vector<std::vector<Html>> rows;
  for (const auto& [label, value] : figures_of(recording)) rows.push_back({label, value});
  return Html::element("h2", formatted("GPU {}: {}", recording.gpu.index(), gpu_name(recording.gpu))) +
         html_table({}, rows) + timeline_charts(recording);
}

std::string run_report(const Run& run) {
  Html body = Html::element("h1", "What the work cost") + Html::element("p", run_headline(run));
  for (const Problem& problem : run.problems) body += Html::element("p", problem.message + " " + problem.advice);
  Html findings;
  for (const SharedFinding& finding : shared_findings(run)) {
    findings += Html::element("li", Html(finding.evidence) + Html::element(R"(div class="faint")", finding.advice));
  }
  if (!run.findings.empty()) body += Html::element("h2", "Findings") + Html::element("ol", findings);
  for (const track::Recording& recording : run.gpus) body += recording_section(recording);
  body += Html::element(R"(p class="faint")", run.gpus.empty() ? "No GPU was measured." : whole_board_caveat);
  return body.page("gpufacts run");
}

}  // namespace gpufacts
