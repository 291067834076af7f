#include "track/snapshot_series.hpp"

#include <algorithm>

#include "analysis/availability.hpp"
#include "analysis/health/rules.hpp"
#include "catalog/derive.hpp"
#include "collect/collect.hpp"
#include "collect/log_events.hpp"
#include "os/threads.hpp"

namespace gpufacts::track {
namespace {

// Once one GPU has answered, another may take three times as long as it did last, or half a period, within limits.
constexpr double least_patience = 0.25;
constexpr double first_patience = 1;
constexpr double patience_factor = 3;
constexpr double share_of_a_period = 0.5;
/// Too short to notice after Ctrl-C.
constexpr double seconds_between_questions = 0.02;

/// Those that take no CUDA.
FieldSet fields_to_sample(const FieldSet& wanted) {
  FieldSet sampled;
  for (const Field* field : wanted.members()) {
    const bool is_of_a_gpu = field->scope == Scope::gpu || field->scope == Scope::process;
    if (is_of_a_gpu && !catalog::with_inputs(FieldSet().add(*field)).overlaps(FieldSet::with(from_cuda)))
      sampled.add(*field);
  }
  return sampled;
}

/// Waits in short steps. `is_done_by` may wait until the time that it is given.
void wait_until(double deadline, const std::function<bool()>& should_wait,
                const std::function<bool(double)>& is_done_by) {
  while (!is_done_by(std::min(deadline, steady_seconds() + seconds_between_questions))) {
    if (steady_seconds() >= deadline || !should_wait()) return;
  }
}

}  // namespace

SnapshotSeries::SnapshotSeries(const Request& request, double period_seconds)
    : request_(request), period_seconds_(period_seconds), sampled_fields_(fields_to_sample(request.fields)) {
  Request once = request;
  once.fields.remove(sampled_fields_).add({"name", "uuid"});
  once.gpu_timeout_seconds = once.fields.overlaps(FieldSet::with(from_cuda)) ? hang_seconds : first_patience;
  if (request.wants_availability()) once.fields.add(health::host_fields_of_failures());
  if (request.fields.has(GpuKey("availability.warning"))) once.fields.add({"pci.bus_id"});
  known_ = collect(once);

  // Without NVML, or with a GPU that must not be woken, there is nothing to sample.
  const auto is_asleep = [](const Gpu& gpu) { return gpu.fault() == Missing{Reason::suspended}; };
  const bool has_nvml =
      known_.problem(ProblemKind::nvml_missing) == nullptr && known_.problem(ProblemKind::nvml_stub) == nullptr;
  if (!has_nvml || std::any_of(known_.gpus.begin(), known_.gpus.end(), is_asleep)) return;
  const Needs needs{.interval_seconds = never, .fields = sampled_fields_, .instances = widened(request).instances};
  for (const Gpu& gpu : known_.gpus) feeds_.emplace_back(gpu.id(), needs);
  if (request_.fields.overlaps(FieldSet::with(live))) pause_until(deadline_in(first_rate_seconds));
}

bool SnapshotSeries::Feed::ask() {
  if (!has_answered_by(0)) return false;
  answer.reset();
  asked_at = steady_seconds();
  pending = subscription.ask();
  return true;
}

bool SnapshotSeries::Feed::has_answered_by(double time) {
  if (!pending) return true;
  answer = subscription.wait_for(*pending, deadline_at(time));
  if (!answer) return false;
  pending.reset();
  usual_seconds = answer->clock - asked_at;
  return true;
}

double SnapshotSeries::patience_with(const Feed& feed) const {
  const double by_habit = feed.usual_seconds ? patience_factor * *feed.usual_seconds : first_patience;
  return std::clamp(std::max(by_habit, share_of_a_period * period_seconds_), least_patience, hang_seconds);
}

Gpu SnapshotSeries::row_of(const Gpu& known, const Sample* sample) const {
  Gpu row = known;
  const std::optional<Missing> trouble = sample != nullptr ? sample->gpu.fault() : Missing{Reason::timed_out};
  if (!trouble) {
    row = sample->gpu;
    for (const auto& [field, reading] : known.entries()) {
      if (!sampled_fields_.has(*field) && !row.get(*field)) row.put(*field, reading);
    }
    return row;
  }
  // A row holds no old reading, and a GPU that is only late is not yet hung.
  if (sample != nullptr) {
    row.keep_names_of(sample->gpu);
    row.set_fault(*trouble);
  }
  row.fill(Scope::gpu, request_.fields, *trouble);
  row.processes = *trouble;
  row.mig.clear();
  if (sample != nullptr) derive_availability(row);
  return row;
}

const Reading<KernelLog>& SnapshotSeries::recent_log() {
  constexpr double seconds_between_log_readings = 10;
  if (steady_seconds() >= log_is_due_at_) {
    log_ = read_log_events();
    log_is_due_at_ = steady_seconds() + seconds_between_log_readings;
  }
  return log_;
}

Snapshot SnapshotSeries::next(const std::function<bool()>& should_wait) {
  if (feeds_.size() < known_.gpus.size()) return collect(request_);
  if (!feeds_.empty()) versions_.refresh(known_.system);
  Snapshot snapshot = known_;
  std::vector<Feed*> asked;
  for (Feed& feed : feeds_) {
    if (feed.ask()) asked.push_back(&feed);
  }
  // While all are late, the driver or the whole machine is busy, and waiting holds up nobody.
  const auto has_any_answered_by = [&](double time) {
    return std::ranges::any_of(asked, [&](Feed* feed) { return feed->has_answered_by(time); });
  };
  if (!asked.empty()) wait_until(steady_seconds() + hang_seconds, should_wait, has_any_answered_by);
  if (!has_any_answered_by(0)) asked.clear();
  snapshot.system.set("timestamp", utc_timestamp(wall_time()));
  const double first_answer_at = steady_seconds();
  for (Feed* feed : asked) {
    wait_until(first_answer_at + patience_with(*feed), should_wait,
               [&](double time) { return feed->has_answered_by(time); });
  }
  for (std::size_t i = 0; i < feeds_.size(); ++i) {
    const Feed& feed = feeds_[i];
    const auto sample = !feed.answer && feed.subscription.is_hung() ? feed.subscription.latest() : feed.answer;
    snapshot.gpus[i] = row_of(known_.gpus[i], sample.get());
  }
  if (request_.wants_availability()) derive_availability(snapshot, std::exchange(readings_before_, snapshot.gpus));
  if (request_.fields.has(GpuKey("availability.warning"))) note_grave_log_lines(snapshot, recent_log());
  request_.selection.keep_chosen_instances(snapshot.gpus);
  snapshot.keep_only(request_.fields);
  return snapshot;
}

}  // namespace gpufacts::track
