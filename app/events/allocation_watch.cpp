#include "events/allocation_watch.hpp"

namespace gpufacts::events {
namespace {

using history::Allocation;

/// After so long without an answer, the jobs may have ended.
constexpr double longest_look = 10;
constexpr double seconds_between_denials = 60;

bool has_process_of(const std::string& job, const Gpu& gpu) {
  return gpu.processes &&
         std::ranges::any_of(*gpu.processes, [&](const Process& one) { return one.text("slurm_job") == job; });
}

// Slurm counts in PCI order where it finds the GPUs itself, and by device files where gres.conf lists those.
std::vector<const Gpu*> by_their_numbers(const SlurmAllocation& allocation, const Snapshot& machine) {
  for (const GpuKey key : {GpuKey("index"), GpuKey("minor_number")}) {
    std::vector<const Gpu*> named;
    bool is_contradicted = false;
    for (const Gpu& gpu : machine.gpus) {
      const bool is_named = allocation.numbers.contains(gpu.integer(key).value_or(-1));
      if (is_named) named.push_back(&gpu);
      is_contradicted |= !is_named && has_process_of(allocation.job, gpu);
    }
    if (!is_contradicted) return named;
  }
  return {};
}

}  // namespace

std::vector<Allocation> placed(const std::vector<SlurmAllocation>& allocations, const Snapshot& machine) {
  // Instances take numbers too, in an order that only Slurm knows.
  const bool is_split = std::ranges::any_of(machine.gpus, [](const Gpu& gpu) { return !gpu.mig.empty(); });
  std::vector<Allocation> all;
  for (const SlurmAllocation& allocation : allocations) {
    const auto add = [&](const std::string& uuid) { all.push_back({uuid, allocation.job, allocation.user}); };
    std::ranges::for_each(allocation.uuids, add);
    if (is_split || !allocation.uuids.empty()) continue;
    for (const Gpu* gpu : by_their_numbers(allocation, machine)) add(gpu->id().uuid);
  }
  return all;
}

void AllocationWatch::note_denial(const history::Moment& moment, std::vector<history::Event>& events) {
  if (!denial_) {
    denial_ = {.time = moment.time,
               .id = std::string(history::event_id::not_recorded),
               .subject = std::string(history::unread_allocations),
               .advice = "Let serve read them, as docs/history.md shows."};
    denial_->set_message("Slurm's jobs may not be read, so a job's GPU counts only while the job has a process on it");
  }
  const double seconds = std::round(std::chrono::duration<double>(moment.time - denial_->time).count());
  if (denial_->seconds && seconds < *denial_->seconds + seconds_between_denials) return;
  denial_->seconds = seconds;
  events.push_back(*denial_);
}

void AllocationWatch::see(history::Moment& moment, std::vector<history::Event>& events) {
  if (look_ && look_->wait({})) {
    found_ = std::exchange(look_, {})->result();
    found_at_ = moment.clock;
  }
  if (!look_) {
    look_.emplace("slurm", never, [jobs = jobs_](Shared<SlurmJobs::Found>& result) {
      result.update([found = jobs->read()](SlurmJobs::Found& shared) { shared = found; });
    });
  }
  if (moment.clock - found_at_ > longest_look) return;
  moment.allocations = placed(found_.allocations, moment.snapshot);
  if (found_.is_incomplete) note_denial(moment, events);
}

}  // namespace gpufacts::events
