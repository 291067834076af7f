#include "track/job_use.hpp"

#include <utility>

#include "catalog/collectives.hpp"

namespace gpufacts::track {
namespace {

/// One that is caught before its first tick has still run.
constexpr double least_compiler_seconds = 0.01;
/// A program may import for minutes before it starts CUDA, and then should not go unnoticed for long.
constexpr double longest_seconds_between_checks = 2;

}  // namespace

HostInterval JobUse::look(double start, double end, const job::Pids& listed) {
  const ProcessTree::Members before = std::exchange(members_, tree_.read());
  std::erase_if(cuda_users_, [&](std::int64_t pid) { return !members_.contains(pid); });
  const bool checks_all = end >= next_check_;
  if (checks_all) next_check_ = end + longest_seconds_between_checks;
  HostInterval interval{.start = start, .end = end};
  for (const auto& [pid, member] : members_) {
    const auto earlier = before.find(pid);
    const ProcessTree::Member last = earlier != before.end() ? earlier->second : ProcessTree::Member();
    const double cpu = std::max(0.0, member.cpu_seconds - last.cpu_seconds);
    const bool is_due = cpu > 0 && (checks_all || cuda_users_.empty()) && !cuda_users_.contains(pid);
    if (listed.contains(pid) || (is_due && job::has_started_cuda(pid, member))) cuda_users_.insert(pid);

    if (member.waits_for_disk) interval.disk_wait_seconds += interval.seconds();
    interval.bytes_read += std::max(0.0, member.bytes_read - last.bytes_read);
    if (catalog::is_compiler(member.name)) {
      interval.compiler_cpu += std::max(cpu, least_compiler_seconds);
    } else if (is_worker(pid)) {
      interval.worker_cpu += cpu;
      const bool has_sent = member.bytes_written > last.bytes_written;
      if (cpu > 0 || has_sent || member.waits_for_disk) interval.worker_seconds += interval.seconds();
    } else {
      interval.main_cpu += cpu;
      interval.bytes_written += std::max(0.0, member.bytes_written - last.bytes_written);
    }
  }
  has_seen_cuda_ |= !cuda_users_.empty();
  return interval;
}

job::Pids JobUse::main_processes_before_cuda() const {
  job::Pids pids;
  for (const auto& [pid, member] : members_) {
    if (!has_seen_cuda_ && !is_worker(pid)) pids.insert(pid);
  }
  return pids;
}

// It uses no CUDA, and either an ancestor does or it is a copy of its parent.
bool JobUse::is_worker(std::int64_t pid) const {
  if (cuda_users_.contains(pid)) return false;
  const ProcessTree::Member& member = members_.at(pid);
  if (member.name == job::pytorch_worker) return true;
  auto ancestor = members_.find(member.parent);
  if (ancestor != members_.end() && ancestor->second.name == member.name) return true;
  for (std::size_t depth = 0; ancestor != members_.end() && depth < members_.size(); ++depth) {
    if (cuda_users_.contains(ancestor->first)) return true;
    ancestor = members_.find(ancestor->second.parent);
  }
  return false;
}

}  // namespace gpufacts::track
