#include "report/check_report.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "report/charts.hpp"
#include "report/check_grid.hpp"
#include "report/run_report.hpp"
#include "views/check.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {
using health::Verdict;

using Rows = std::vector<std::vector<Html>>;

Html folded(std::string_view title, const Html& content) {
  return Html::element("details", Html::element("summary", title) + content);
}

std::string inventory_of(const Snapshot& snapshot) {
  std::map<std::string, int> models;
  for (const Gpu& gpu : snapshot.gpus) ++models[gpu_name(gpu)];
  std::vector<std::string> parts;
  for (const auto& [name, count] : models) parts.push_back(formatted("{} × {}", count, name));
  for (const Field& field : std::to_array<SystemKey>({"driver_version", "cuda_version", "host.kernel"})) {
    if (const auto& value = snapshot.system.get(field))
      parts.push_back(formatted("{} {}", field.label, display(*value, field.unit)));
  }
  return join(parts, " · ");
}

Html heading_section(const std::vector<health::Check>& checks, const Snapshot& snapshot, const std::string& label) {
  const Reading<std::string> host = snapshot.system.text("host.name");
  Html section = Html::element("h1", host ? "GPU health of " + *host : "GPU health");
  if (const auto time = snapshot.system.text("timestamp")) {
    const std::optional<WallTime> moment = parse_utc_timestamp(*time);
    section += Html::element("p", "Checked at " + (moment ? utc_seconds(*moment) : *time));
  }
  section += in_colour_of(verdict_of(checks), "h2", check_headline(checks));
  std::vector<std::string> failed;
  for (const SharedCheck& shared : merged_across_gpus(checks, Verdict::fail)) failed.push_back(shared.title());
  if (!failed.empty()) section += Html::element("p", formatted("Failed: {}.", join(failed, ", ")));
  if (!label.empty()) section += Html::element("p", label);
  return section + Html::element(R"(p class="faint")", inventory_of(snapshot));
}

Html evidence_table(const std::vector<health::Check>& checks, std::initializer_list<Verdict> verdicts) {
  Rows rows;
  for (const Verdict verdict : verdicts) {
    for (const auto& [check, gpus] : merged_across_gpus(checks, verdict)) {
      rows.push_back({in_colour_of(verdict, "span", name_of(verdict)),
                      Html::element("span", gpus.empty() ? "Host" : gpus_called(gpus)),
                      Html::element("code", check->id),
                      Html(check->evidence) + Html::element(R"(div class="faint")", check->advice)});
    }
  }
  return rows.empty() ? Html() : html_table({"Result", "Where", "Check", "Evidence"}, rows);
}

Html evidence_section(const std::vector<health::Check>& checks) {
  const bool has_alarms = verdict_of(checks) >= Verdict::warn;
  return Html::element("h2", "Evidence") +
         (has_alarms ? evidence_table(checks, {Verdict::fail, Verdict::warn})
                     : Html::element("p", "No check failed or warned.")) +
         folded("The checks that passed", evidence_table(checks, {Verdict::pass}));
}

Html untested_section(const std::vector<health::Check>& checks, const bench::LoadTest& load) {
  Html items;
  if (load.gpus.empty()) items += Html::element("li", "No load test ran, so speed and correctness were not tested.");
  items += Html::element("li", "All-reduce, RDMA bandwidth and links between machines were not measured.");
  items += Html::element("li", "PCIe's access control (ACS) was not read, because that needs root.");
  for (const SharedCheck& shared : ignored_checks(checks)) items += Html::element("li", shared.text());
  for (const std::string& line : unchecked_by_reason(checks)) items += Html::element("li", line);
  return Html::element("h2", "Not tested") + Html::element("ul", items);
}

Html hardware_section(const Snapshot& snapshot) {
  Rows gpus;
  for (const Gpu& gpu : snapshot.gpus) {
    gpus.push_back({std::to_string(gpu.index())});
    for (const GpuKey key : std::to_array<GpuKey>({"uuid", "serial", "pci.bus_id", "vbios_version"}))
      gpus.back().push_back(Html::element("small", value_or_reason(gpu.shown(key))));
  }
  Rows ports;
  for (const RdmaPort* port : snapshot.node.network_ports()) {
    ports.push_back({port_name(*port)});
    for (const PortKey key :
         std::to_array<PortKey>({"state", "rate", "link_layer", "board_id", "fw_ver", "pci.bus_id"}))
      ports.back().push_back(Html::element("small", value_or_reason(port->shown(key))));
  }
  if (gpus.empty() && ports.empty()) return {};
  return Html::element("h2", "Hardware") +
         (gpus.empty() ? Html() : html_table({"GPU", "UUID", "Serial", "Bus id", "VBIOS"}, gpus)) +
         (ports.empty() ? Html() : html_table({"Port", "State", "Rate", "Link", "Board", "Firmware", "Bus id"}, ports));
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
  Html body = heading_section(checks, snapshot, label) + check_grid(checks, snapshot.gpus, load) +
              evidence_section(checks) + untested_section(checks, load) + hardware_section(snapshot);
  for (const bench::LoadedGpu& gpu : load.gpus) {
    if (gpu.benchmarks.refused) continue;
    const TimeAxis axis = time_axis(gpu.recording.whole().end, snapshot.gpus.size());
    body += folded(formatted("GPU {} under load: charts, and each benchmark beside its peak", gpu.benchmarks.index),
                   recording_figures(gpu.recording) + timeline_charts(gpu.recording, axis) +
                       benchmark_table(gpu.benchmarks.results));
  }
  return body.page("gpufacts check");
}

}  // namespace gpufacts
