#include "commands/hang_alarm.hpp"

#include "analysis/standstill.hpp"
#include "terminal/output.hpp"

namespace gpufacts {
namespace {

constexpr double seconds_before_the_alarm = 60;

}  // namespace

void HangAlarm::State::see(const std::vector<WatchedRank>& ranks) {
  if (measurement == nullptr) return;
  const bool launches = last_launch && steady_seconds() - last_launch() < seconds_before_the_alarm / 2;
  const bool is_hung = !launches && std::ranges::any_of(jobs_among(ranks), [](const JobRanks& job) {
    const std::optional<Standstill> standstill = standstill_of(job);
    return standstill && standstill->is_alarming && standstill->seconds >= seconds_before_the_alarm;
  });
  const bool works = std::ranges::count(ranks, GpuState::working, &WatchedRank::gpu_state) > 0;
  if (has_told ? is_hung || !works : !is_hung) return;
  has_told = is_hung;
  Run draft = measurement->so_far();
  if (is_hung) draft.watched = ranks;
  for (const Finding& finding : outputs->save_draft(std::move(draft))) {
    if (finding.id == FindingId::hung || finding.id == FindingId::waiting) tell(finding.evidence, finding.advice);
  }
  if (!is_hung) tell("the job makes progress again");
}

HangAlarm::HangAlarm(RunMeasurement& measurement, const RunOutputs& outputs, std::function<double()> last_launch) {
  state_->update(
      [&](State& state) { state = {.measurement = &measurement, .outputs = &outputs, .last_launch = last_launch}; });
  measurement.watch_command([shared = state_](const std::vector<WatchedRank>& ranks) {
    shared->update([&](State& state) { state.see(ranks); });
  });
}

void HangAlarm::stop() {
  state_->update([](State& state) { state = {}; });
}

}  // namespace gpufacts
