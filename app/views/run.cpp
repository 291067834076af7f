#include "views/run.hpp"

#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {
using namespace track;

std::string energy_words(const Energy& energy) {
  std::string words = formatted("{} (by {}, every {})", display(energy.joules, Unit::joules), to_string(energy.method),
                                display(energy.resolution, Unit::seconds));
  if (energy.includes_cpu) words += "; the CPU's too";
  if (energy.unmeasured_seconds > 0)
    words += formatted("; {} could not be measured", display(energy.unmeasured_seconds, Unit::seconds));
  return words;
}

Reading<std::string> activity_words(const Recording& recording) {
  return recording.mean(sm_activity).map([&](double) {
    std::vector<std::string> parts;
    for (const auto& [name, channel] :
         {std::pair{"SM", sm_activity}, {"tensor", tensor_activity}, {"memory", memory_activity}}) {
      if (const auto share = recording.mean(channel))
        parts.push_back(formatted("{} {}", name, display(*share, Unit::percent)));
    }
    return join(parts, ", ");
  });
}

}  // namespace

std::string run_headline(const Run& run) {
  const std::string duration = display(run.duration, Unit::seconds);
  if (!run.exit_code) return "Watched for " + duration;
  return formatted("{}: {}, exit code {}", Line(join(run.command, " ")).cut_to(160).text(), duration, *run.exit_code);
}

Figures figures_of(const Recording& recording) {
  const Gpu& gpu = recording.gpu;
  const auto of_limit = [&](GpuKey limit) {
    return gpu.shown(limit).map([](const std::string& shown) { return " of " + shown; }).value_or("");
  };
  const auto power_words = [&](double watts) {
    return formatted("{} mean{}", display(watts, Unit::watts), of_limit("enforced.power.limit"));
  };
  const auto memory_words = [&](double bytes) {
    return display(static_cast<std::int64_t>(bytes), Unit::bytes) + of_limit("memory.total");
  };
  const auto traffic_words = [](double in, double out) {
    return formatted("{} in, {} out", with_prefix(in, "B"), with_prefix(out, "B"));
  };
  const auto throttle_words = [](double for_power, double for_heat) {
    return formatted("{:.1f} s by power, {:.1f} s by heat", for_power, for_heat);
  };
  Figures figures{
      {"Energy", value_or_reason(recording.energy.map(energy_words))},
      {"Power", value_or_reason(recording.mean_power().map(power_words))},
      {"Peak memory", value_or_reason(recording.peak_memory().map(memory_words))},
      {"Utilisation", value_or_reason(recording.mean(gpu_utilization).map([](double share) {
         return display(share, Unit::percent);
       }))},
      {"Activity", value_or_reason(activity_words(recording))},
      {"PCIe", value_or_reason(combine(recording.total(pcie_rx), recording.total(pcie_tx), traffic_words))},
      {"Throttled", value_or_reason(combine(recording.total(throttled_by_power), recording.total(throttled_by_heat),
                                            throttle_words))},
  };
  if (const auto fault = gpu.fault())
    figures.insert(figures.begin(), {"State", fault->text() + "; the figures cover only the time before"});
  return figures;
}

std::vector<SharedFinding> shared_findings(const Run& run) {
  std::vector<SharedFinding> shared;
  std::set<std::string_view> told;
  for (const Finding& finding : run.findings) {
    if (!told.insert(finding.id).second) continue;
    std::vector<unsigned> others;
    for (const Finding& other : run.findings) {
      if (other.id == finding.id && other.gpu && &other != &finding)
        others.push_back(static_cast<unsigned>(*other.gpu));
    }
    const std::string subject = run.gpus.size() > 1 && finding.gpu ? formatted("GPU {}. ", *finding.gpu) : "";
    shared.push_back(
        {subject + finding.evidence + (others.empty() ? "" : formatted(" Likewise {}.", gpus_called(others))),
         finding.advice});
  }
  return shared;
}

Page run_view(const Run& run, int columns) {
  Page page = wrapped({}, run_headline(run), columns, Tone::title);
  for (const Recording& recording : run.gpus) {
    append_paragraph(page, wrapped({}, formatted("GPU {}: {}", recording.gpu.index(), gpu_name(recording.gpu)), columns,
                                   Tone::label));
    for (const auto& [label, value] : figures_of(recording))
      append(page, wrapped(Line("  " + label).pad_to(15), value, columns));
  }
  append(page, wrapped({}, run.gpus.empty() ? "No GPU was measured." : whole_board_caveat, columns, Tone::faint));
  if (!run.findings.empty()) append_paragraph(page, {{"Findings", Tone::title}});
  int rank = 0;
  for (const SharedFinding& finding : shared_findings(run)) {
    append(page, wrapped({formatted("{:2}. ", ++rank), Tone::accent}, finding.evidence, columns));
    append(page, wrapped("    ", finding.advice, columns, Tone::faint));
  }
  return page;
}

}  // namespace gpufacts
