#include "formats/run_json.hpp"

#include <cmath>

#include "base/text.hpp"
#include "formats/json_object.hpp"
#include "formats/profile_json.hpp"

namespace gpufacts {
namespace {

/// In percent, to a tenth.
double coverage_percent(double share) { return std::round(1000 * share) / 10; }

/// The means and totals over a stretch, and how much of it each covers.
void add_figures(JsonObject& object, const Recording& recording, const Stretch& stretch) {
  JsonObject coverage;
  const auto add_coverage = [&](std::string_view name, const Integral& sum) {
    coverage.add(name, coverage_percent(sum.coverage_of(stretch.seconds())));
  };
  for (const Field* field : averaged_fields) {
    object.add(field->name, recording.integral(stretch, *field).map([&](const Integral& sum) {
      return mean_over(sum, stretch.seconds(), field->unit);
    }));
    add_coverage(field->name, stretch.sums.of(*field));
  }
  object.add("pcie.rx.total", recording.integral(stretch, GpuKey("pcie.rx")).map(&Integral::value))
      .add("pcie.tx.total", recording.integral(stretch, GpuKey("pcie.tx")).map(&Integral::value))
      .add("throttled.power", recording.throttled(stretch, &Sums::throttled_by_power).map(&Integral::value))
      .add("throttled.thermal", recording.throttled(stretch, &Sums::throttled_by_heat).map(&Integral::value));
  add_coverage("power.mean", stretch.sums.energy);
  add_coverage("throttled", stretch.sums.throttled);
  object.add("coverage", coverage.done());
}

Json working_json(const Recording& recording, const Stretch& span) {
  const Reading<Integral> energy = recording.energy_in(span);
  JsonObject object;
  object.add("start", span.start)
      .add("seconds", span.seconds())
      .add("energy", energy.map(&Integral::value))
      .add("power.mean", energy.map([&](const Integral& sum) { return mean_over(sum, span.seconds(), Unit::watts); }));
  add_figures(object, recording, span);
  return object.with_reasons();
}

Json run_gpu_json(const RunGpu& gpu) {
  const Recording& recording = gpu.recording;
  const Reading<Energy>& energy = recording.energy;
  JsonObject object;
  object.add("index", recording.gpu.index())
      .add("name", recording.gpu["name"])
      .add("uuid", recording.gpu["uuid"])
      .add("state", recording.gpu["state"])
      .add("used_by_command", gpu.used_by_command)
      .add_or_null("left_out", gpu.left_out)
      .add("energy", energy.map(&Energy::joules))
      .add("energy.method", energy.map([](const Energy& figure) { return to_string(figure.method); }))
      .add("energy.resolution", energy.map(&Energy::resolution))
      .add("energy.unmeasured", energy.map(&Energy::unmeasured_seconds))
      .add("energy.scope",
           energy.map([](const Energy& figure) { return std::string(figure.includes_cpu ? "module" : "board"); }))
      .add("power.mean", recording.mean_power())
      .add("power.limit", recording.gpu["enforced.power.limit"])
      .add("memory.peak", recording.peak_memory().map([](double bytes) { return std::llround(bytes); }));
  add_figures(object, recording, recording.whole());
  if (gpu.working) {
    object.add("working", working_json(recording, *gpu.working));
  } else {
    object.add("working", gpu.working.missing());
  }
  return object.with_reasons();
}

Json finding_json(const Finding& finding) {
  JsonObject object;
  object.add("id", finding.id)
      .add_or_null("gpu", finding.gpu)
      .add("evidence", valid_utf8(finding.evidence))
      .add("advice", finding.advice)
      .add("coverage", coverage_percent(finding.coverage));
  if (!finding.place.file.empty()) add_place(object, finding.place);
  if (!finding.kernels.empty()) object.add("kernels", json_array(finding.kernels, text_json));
  return object.done();
}

Json::Array problems_json(const Run& run) {
  const auto opening = [](const Problem& problem) {
    return JsonObject().add("id", problem.id).add("message", problem.message).add("advice", problem.advice);
  };
  Json::Array problems = json_array(run.problems, [&](const Problem& problem) { return opening(problem).done(); });
  for (const Problem& problem : run.profile ? run.profile->problems : std::vector<Problem>()) {
    problems.push_back(opening(problem).done());
  }
  for (const RunGpu& gpu : run.gpus) {
    const std::int64_t index = gpu.recording.gpu.index();
    for (const Outage& outage : gpu.recording.outages) {
      problems.push_back(opening(outage.as_problem(index))
                             .add("gpu", index)
                             .add("source", outage.source.id)
                             .add("reason", outage.why.text())
                             .add("start", outage.start)
                             .add("seconds", outage.seconds)
                             .done());
    }
  }
  return problems;
}

}  // namespace

Json to_json(const Run& run) {
  JsonObject document(run.profile ? "gpufacts.profile" : "gpufacts.run", 1);
  document.add("command", json_array(run.command, text_json))
      .add("duration", run.duration)
      .add_or_null("exit_code", run.exit_code)
      .add("findings", json_array(run.findings, finding_json))
      .add("gpus", json_array(run.gpus, run_gpu_json))
      .add("problems", problems_json(run));
  if (!run.profile) return document.done();
  add_profile(document, *run.profile);
  return document.with_reasons();
}

}  // namespace gpufacts
