// What lies outside the program: other processes, other GPUs, and readings that failed.
#include "analysis/findings/rules.hpp"
#include "base/format.hpp"
#include "base/statistics.hpp"
#include "base/text.hpp"

namespace gpufacts::findings {
namespace {

/// Sound GPUs of one model run within 5% of each other.
constexpr double least_clock_share = 0.92;
/// Ranks that work in step are about equally busy, unless this much is spent waiting for one.
constexpr double most_extra_busy = 0.25;
constexpr std::size_t most_named_processes = 3;

}  // namespace

std::optional<Finding> other_processes(const Case& subject) {
  const Recording& recording = subject.work.recording();
  const bool has_command = !subject.run.command.empty() || !subject.run.watched.empty();
  const std::vector<SeenProcess> all = recording.processes.value_or({});
  const auto is_ours = [](const SeenProcess& seen) { return seen.owner == SeenProcess::Owner::us; };
  // A container's processes do not descend from the command, so unknown ones count only beside one that does.
  const bool counts_unknown = !has_command || std::any_of(all.begin(), all.end(), is_ours);
  std::vector<std::string> names;
  for (const SeenProcess& seen : all) {
    const bool is_surely_other = seen.was_there_before || seen.owner == SeenProcess::Owner::someone_else;
    if (is_surely_other || (counts_unknown && !is_ours(seen))) names.push_back(pid_and_name(seen.process));
  }
  // Without a command, one process is the work that is watched.
  const std::size_t count = names.size();
  if (count < (has_command ? 1U : 2U)) return {};
  names.resize(std::min(count, most_named_processes));
  // Where the GPU was idle before the command, they most likely only hold memory.
  const bool is_a_cause = has_command && recording.was_busy_before;
  return Finding{
      .id = FindingId::other_process,
      .kind = is_a_cause ? Finding::Kind::cause : Finding::Kind::remark,
      .evidence = formatted("{} {}process{} used this GPU: {}{}.", count, has_command ? "other " : "",
                            count == 1 ? "" : "es", join(names, ", "), count > names.size() ? " and more" : ""),
      .advice = "Processes take turns on a GPU, and these figures include them all."};
}

std::optional<Finding> straggler(const Case& subject) {
  const WorkingSpan& work = subject.work;
  std::vector<double> clocks;
  std::vector<double> busy_shares;
  for (const WorkingSpan& other : subject.all_work) {
    if (&other == &work || !other.has_work() || other.recording().gpu["name"] != work.recording().gpu["name"]) continue;
    if (const auto clock = other.mean("clocks.current.sm")) clocks.push_back(*clock);
    if (other.busy_coverage() >= least_coverage) busy_shares.push_back(other.busy());
  }
  Finding finding{
      .id = FindingId::straggler,
      .advice = "GPUs that work together all wait for the slowest. Compare them with `gpufacts check --load`."};

  const auto clock = work.mean("clocks.current.sm");
  if (clock && !clocks.empty() && *clock < least_clock_share * *median(clocks)) {
    finding.saving = 1 - *clock / *median(clocks);
    finding.coverage = work.coverage("clocks.current.sm");
    finding.evidence = formatted("Slower than the other GPUs: it ran at {:.0f} MHz, and they ran at {:.0f} MHz.",
                                 *clock / 1e6, *median(clocks) / 1e6);
    return finding;
  }
  if (busy_shares.empty() || work.busy_coverage() < least_coverage) return {};
  const double usual = *median(busy_shares);
  const bool is_busiest = work.busy() > std::ranges::max(busy_shares);
  if (!is_busiest || work.busy() < usual + most_extra_busy) return {};
  finding.saving = work.busy() - usual;
  finding.coverage = work.busy_coverage();
  finding.evidence = formatted("Slower than the other GPUs: it was busy for {} of the time, and they for only {}.",
                               percent_text(work.busy()), percent_text(usual));
  return finding;
}

std::optional<Finding> what_cannot_be_told(const Case& subject) {
  const WorkingSpan& work = subject.work;
  const Recording& recording = work.recording();
  const Interval span = work.has_work() ? work.span() : recording.whole();
  const Integral& activity = span.sums["activity.sm"];
  const double coverage = work.has_work() ? work.coverage(activity) : activity.coverage_of(span.seconds());
  if (coverage >= least_coverage) return {};
  // The outage says it all for a GPU that never answered.
  if (recording.gpu.fault() && activity.seconds == 0) return {};

  Finding finding{.id = FindingId::cannot_tell, .kind = Finding::Kind::remark, .coverage = coverage};
  if (activity.seconds > 0) {
    finding.evidence = formatted("Cannot tell what limited the GPU: its activity was measured for only {} of the time.",
                                 percent_text(coverage));
    finding.advice = "Run it again once the GPU's readings work.";
    return finding;
  }
  const std::string why = recording.integral(span, GpuKey("activity.sm")).missing().text();
  if (subject.phase != nullptr) {
    finding.evidence =
        formatted("Cannot tell how fully the kernels use the GPU, because SM activity is unknown ({}).", why);
    finding.advice = "Nsight Compute measures that for single kernels.";
    return finding;
  }
  finding.evidence = formatted(
      "Could not check for {}idle SMs, unused tensor cores{} or memory-bound kernels, because SM activity is unknown "
      "({}).",
      span.mean("utilization.gpu") ? "" : "idle gaps, ", span.mean("pcie.rx") ? "" : ", a full PCIe link", why);
  finding.advice = subject.run.profile ? "A trace of the kernels can check most of these."
                                       : "`gpufacts profile` can check most of these.";
  return finding;
}

}  // namespace gpufacts::findings
