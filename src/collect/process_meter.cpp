#include "collect/process_meter.hpp"

#include <algorithm>
#include <set>

#include "analysis/availability.hpp"
#include "base/text.hpp"
#include "os/processes.hpp"

namespace gpufacts {
namespace {

/// Five of the driver's looks.
constexpr double shortest_span = 1;
/// A little under whole seconds, so that a sample that comes early is not passed over.
constexpr double seconds_between_shares = 1.9;
constexpr double seconds_between_slow_shares = 4.9;
/// In percent. Work from this up must show in some process, or the driver does not track processes.
constexpr double clear_utilization = 25;

// Zero for these would say that they idle.
std::optional<Missing> why_untracked(const Process& process, const std::multiset<std::int64_t>& all_pids) {
  if (contains(process.text("type").value_or(""), "mps")) return unsupported("the MPS server does its work");
  if (all_pids.count(*process.integer("pid")) > 1) return Missing{Reason::no_data, "several processes have this PID"};
  return std::nullopt;
}

}  // namespace

void ProcessMeter::note_earlier_work(const nvidia::Device& device, double now) {
  const auto work = device.process_work(idle_after_seconds);
  if (!work) return;
  has_looked_back_ = true;
  for (auto& [pid, entry] : entries_) {
    if (entry.was_seen_working) continue;
    const auto its = std::ranges::find(*work, pid, &nvidia::ProcessWork::pid);
    entry.was_seen_working = its != work->end();
    entry.idle_since = now - (entry.was_seen_working ? its->seconds_since_last : idle_after_seconds);
  }
}

std::optional<Missing> ProcessMeter::read(const nvidia::Device& device, const Gpu& gpu, double now) {
  const double gap = now - std::exchange(read_at_, now);
  // What happened in a longer gap, the driver has forgotten.
  const bool starts_anew = gap > idle_after_seconds || trouble_;
  const double span = starts_anew ? shortest_span : std::max(gap, shortest_span);
  std::map<std::int64_t, Entry> before = std::exchange(entries_, {});
  for (const Process& process : *gpu.processes) {
    const std::int64_t pid = *process.integer("pid");
    entries_[pid] = !starts_anew && before.contains(pid) ? before[pid] : Entry{.idle_since = now - span};
    entries_[pid].percent = 0;
  }

  const auto work = device.process_work(span);
  if (!work) return work.missing();
  const bool hides_kernels = work->empty() && gpu.number("utilization.gpu").value_or(0) >= clear_utilization;
  const bool hides_video =
      video_utilization(gpu) >= least_activity && std::ranges::none_of(*work, &nvidia::ProcessWork::codes_video);
  if (hides_kernels || hides_video)
    return Missing{Reason::no_data, "the driver does not attribute the GPU's work to any process"};
  for (const auto& [pid, percent, seconds_since_last, codes_video] : *work) {
    if (!entries_.contains(pid) && !before.contains(pid) && is_in_child_namespace())
      return Missing{Reason::other_namespace};
    if (entries_.contains(pid)) entries_[pid] = {percent, now - seconds_since_last, true};
  }
  const auto computes = [&](const Process& process) {
    return is_compute(process) && entries_[*process.integer("pid")].was_seen_working;
  };
  // A single reading makes the second call only where it must tell a pause from idleness.
  if (starts_anew) has_looked_back_ = false;
  if (!has_looked_back_ && (!starts_anew || std::ranges::none_of(*gpu.processes, computes)))
    note_earlier_work(device, now);
  return std::nullopt;
}

void ProcessMeter::measure(const nvidia::Device& device, const Request& request, Gpu& gpu) {
  const std::span<const Process> listed = gpu.listed_processes();
  if (listed.empty()) return entries_.clear();

  const double now = steady_seconds();
  const bool wants_shares = request.fields.has(ProcessKey("utilization.sm"));
  const auto is_new = [&](const Process& process) { return !entries_.contains(*process.integer("pid")); };
  if (now - read_at_ >= (wants_shares ? seconds_between_shares : seconds_between_slow_shares) ||
      std::ranges::any_of(listed, is_new)) {
    trouble_ = read(device, gpu, now);
  }
  std::multiset<std::int64_t> pids;
  for (const Process& process : listed) pids.insert(*process.integer("pid"));
  for (Process& process : *gpu.processes.get_if()) {
    if (const auto why = trouble_ ? trouble_ : why_untracked(process, pids)) {
      process.fill(Scope::process, fields, *why);
      continue;
    }
    const Entry& entry = entries_.at(*process.integer("pid"));
    process.set("utilization.sm", entry.percent);
    process.set("idle", read_at_ - entry.idle_since);
    process.set("seen_working", entry.was_seen_working);
  }
}

void ProcessMeter::measure_instances(std::vector<Gpu>& instances) {
  const double now = steady_seconds();
  std::map<std::int64_t, Entry> before = std::exchange(instances_, {});
  for (Gpu& instance : instances) {
    const Reading<double> activity = instance.number("activity.sm");
    if (activity && !instance.listed_processes().empty()) {
      const Entry earlier = before.try_emplace(instance.index(), Entry{.idle_since = now}).first->second;
      instances_[instance.index()] = *activity >= least_activity ? Entry{*activity, now, true} : earlier;
    }
    for_each_process(instance, [&](Process& process) {
      if (activity) {
        process.set("idle", now - instances_.at(instance.index()).idle_since);
        process.set("seen_working", instances_.at(instance.index()).was_seen_working);
      }
      process.fill(Scope::process, fields, unsupported("MIG is on"));
    });
  }
}

}  // namespace gpufacts
