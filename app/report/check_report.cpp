#include "report/check_report.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "report/charts.hpp"
#include "report/run_report.hpp"
#include "views/check.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {

using Rows = std::vector<std::vector<Html>>;

Html in_colour_of(health::Verdict verdict, std::string_view tag, const Html& content) {
  return Html::element(formatted(R"({} class="{}")", tag, name_of(verdict)), content);
}

Html machine_section(const Snapshot& snapshot) {
  Rows system;
  for (const Field& field :
       std::to_array<SystemKey>({"host.name", "timestamp", "driver_version", "cuda_version", "host.kernel"})) {
    if (const auto& value = snapshot.system.get(field)) system.push_back({field.label, display(*value, field.unit)});
  }
  Rows gpus;
  for (const Gpu& gpu : snapshot.gpus) {
    gpus.push_back({std::to_string(gpu.index()), gpu_name(gpu)});
    for (const GpuKey key : std::to_array<GpuKey>({"uuid", "serial", "pci.bus_id", "vbios_version"}))
      gpus.back().push_back(Html::element("small", value_or_reason(gpu.shown(key))));
  }
  return Html::element("h2", "Machine") + html_table({}, system) +
         (gpus.empty() ? Html() : html_table({"GPU", "Name", "UUID", "Serial", "Bus id", "VBIOS"}, gpus));
}

Html checks_section(std::vector<health::Check> checks) {
  std::stable_sort(checks.begin(), checks.end(), [](const auto& a, const auto& b) { return a.verdict > b.verdict; });
  Rows rows;
  for (const health::Check& check : checks) {
    rows.push_back({in_colour_of(check.verdict, "span", name_of(check.verdict)),
                    check.gpu ? std::to_string(*check.gpu) : "host", Html::element("code", check.id),
                    Html(check.evidence) + Html::element(R"(div class="faint")", check.advice)});
  }
  return Html::element("h2", "Checks") + html_table({"Result", "GPU", "Check", "Evidence"}, rows);
}

Html benchmark_table(const std::vector<bench::Result>& results) {
  Rows rows;
  for (const bench::Result& result : results) {
    const auto shown = [](const Reading<double>& number, Unit unit) { return number ? display(*number, unit) : "-"; };
    rows.push_back({result.title(), shown(result.measured, result.test->unit), shown(result.peak, result.test->unit),
                    shown(result.share_at_clock, Unit::percent),
                    result.error.value_or(result.skipped.value_or(result.note))});
  }
  return rows.empty() ? Html() : html_table({"Benchmark", "Measured", "Peak", "At its clock", "Note"}, rows);
}

}  // namespace

std::string check_report(const std::vector<health::Check>& checks, const Snapshot& snapshot,
                         const bench::LoadTest& load, const std::string& label) {
  Html body = Html::element("h1", "GPU health report") + in_colour_of(verdict_of(checks), "h2", check_headline(checks));
  if (!label.empty()) body += Html::element("p", label);
  body += machine_section(snapshot) + checks_section(checks);
  for (const bench::LoadedGpu& gpu : load.gpus) {
    if (gpu.benchmarks.refused) continue;
    const TimeAxis axis = time_axis(gpu.recording.whole().end, snapshot.gpus.size());
    body += recording_figures(gpu.recording) + timeline_charts(gpu.recording, axis) +
            benchmark_table(gpu.benchmarks.results);
  }
  return body.page("gpufacts check");
}

}  // namespace gpufacts
