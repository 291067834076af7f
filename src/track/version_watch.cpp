#include "track/version_watch.hpp"

#include "track/sampler.hpp"

namespace gpufacts::track {
namespace {

constexpr FieldSet versions =
    FieldSet().add<Scope::system>({"driver_version", "nvml_version", "cuda_version", "driver_branch", "count"});

bool has_failed_version(const System& system) {
  return std::ranges::any_of(system.entries(), [](const Record::Entry& entry) {
    return versions.has(*entry.field) && !entry.reading && !is_refusal(entry.reading.missing());
  });
}

}  // namespace

void VersionWatch::refresh(System& system) {
  const unsigned generation = nvidia::driver_generation();
  if (!generation_) generation_ = generation;
  if (job_ && job_->wait({})) {
    const nvidia::DriverStart found = std::exchange(job_, {})->result();
    for (const auto& [field, reading] : found.system.entries()) {
      if (versions.has(*field) && system.holds(*field)) system.put(*field, reading);
    }
    problem_ = found.problem;
    if (!found.problem) generation_ = generation_of_job_;
    retry_.note(!found.problem && !has_failed_version(system), steady_seconds());
  }
  const bool is_stale = generation_ != generation || has_failed_version(system);
  if (job_ || !is_stale || !retry_.is_due(steady_seconds())) return;
  generation_of_job_ = generation;
  job_.emplace("NVML", hang_seconds, [](Shared<nvidia::DriverStart>& result) {
    result.update([found = nvidia::start_driver(versions)](nvidia::DriverStart& shared) { shared = found; });
  });
}

}  // namespace gpufacts::track
