#include "track/snapshot_series.hpp"

#include <algorithm>
#include <thread>

#include "analysis/availability.hpp"
#include "catalog/derive.hpp"
#include "collect/collect.hpp"

namespace gpufacts::track {
namespace {

// A GPU is late once it has taken three times as long as it did last, within these limits.
constexpr double least_patience = 0.25;
constexpr double first_patience = 1;
constexpr double patience_factor = 3;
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

}  // namespace

SnapshotSeries::SnapshotSeries(const Request& request)
    : request_(request), sampled_fields_(fields_to_sample(request.fields)) {
  Request once = request;
  once.fields.remove(sampled_fields_).add({"name", "uuid"});
  once.gpu_timeout_seconds = once.fields.overlaps(FieldSet::with(from_cuda)) ? hang_seconds : first_patience;
  known_ = collect(once);

  // Without NVML, or with a GPU that must not be woken, there is nothing to sample.
  const auto is_asleep = [](const Gpu& gpu) { return gpu.fault() == Missing{Reason::suspended}; };
  const bool has_nvml =
      known_.problem(ProblemKind::nvml_missing) == nullptr && known_.problem(ProblemKind::nvml_stub) == nullptr;
  if (!has_nvml || std::any_of(known_.gpus.begin(), known_.gpus.end(), is_asleep)) return;
  const Needs needs{.interval_seconds = never, .fields = sampled_fields_, .instances = widened(request).instances};
  for (const Gpu& gpu : known_.gpus) feeds_.emplace_back(gpu.id(), needs);
  if (request_.fields.overlaps(FieldSet::with(live))) std::this_thread::sleep_until(deadline_in(first_rate_seconds));
}

void SnapshotSeries::Feed::ask() {
  if (pending && !subscription.wait_for(*pending, {})) return;
  if (pending) usual_seconds = steady_seconds() - asked_at;
  asked_at = steady_seconds();
  pending = subscription.ask();
}

std::shared_ptr<const Sample> SnapshotSeries::Feed::await(const std::function<bool()>& should_wait) {
  const double patience =
      usual_seconds ? std::clamp(patience_factor * *usual_seconds, least_patience, hang_seconds) : first_patience;
  const double deadline = asked_at + patience;
  do {
    const double until = std::min(deadline, steady_seconds() + seconds_between_questions);
    if (auto sample = subscription.wait_for(*pending, deadline_at(until))) {
      pending.reset();
      usual_seconds = sample->clock - asked_at;
      return sample;
    }
  } while (steady_seconds() < deadline && should_wait());
  return subscription.is_hung() ? subscription.latest() : nullptr;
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

Snapshot SnapshotSeries::next(const std::function<bool()>& should_wait) {
  if (feeds_.size() < known_.gpus.size()) return collect(request_);
  if (!feeds_.empty()) versions_.refresh(known_.system);
  Snapshot snapshot = known_;
  snapshot.system.set("timestamp", utc_timestamp(wall_time()));
  for (Feed& feed : feeds_) feed.ask();
  for (std::size_t i = 0; i < feeds_.size(); ++i) {
    snapshot.gpus[i] = row_of(known_.gpus[i], feeds_[i].await(should_wait).get());
  }
  request_.selection.keep_chosen_instances(snapshot.gpus);
  snapshot.keep_only(request_.fields);
  return snapshot;
}

}  // namespace gpufacts::track
