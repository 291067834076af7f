#include "job/gpu_watch.hpp"

#include "analysis/gpu_state.hpp"
#include "base/format.hpp"
#include "collect/log_events.hpp"

namespace gpufacts::job {
namespace {

/// A GPU that has rested for less than this is between two kernels.
constexpr double shortest_quiet_seconds = 1.5;

}  // namespace

void GpuWatch::note_identity(const Gpu& gpu) {
  Seen& seen = gpus_[gpu.index()];
  if (const auto address = PciAddress::parse(gpu.text("pci.bus_id").value_or(""))) {
    seen.address = address->without_function();
  }
  if (const auto reason = gpu.text("availability.reason")) seen.fault = *reason;
  if (const auto fault = gpu.fault()) seen.fault = fault->text();
}

void GpuWatch::add(const Gpu& gpu, const Interval& interval) {
  note_identity(gpu);
  Seen& seen = gpus_[gpu.index()];
  if (const GpuState state = state_in(interval, gpu); state != GpuState::unknown || gpu.fault()) {
    seen.state = state;
    seen.quiet_seconds = state == GpuState::working ? 0 : seen.quiet_seconds + interval.seconds();
    seen.spinning_seconds = state == GpuState::spinning ? seen.spinning_seconds + interval.seconds() : 0;
  }
  seen.pids.clear();
  seen.has_unknown_process = gpu.why_no_processes().has_value();
  bool lists_any = false;
  for_each_listed(gpu, [&](const Gpu&, const Process& process) {
    lists_any = true;
    if (!is_compute(process)) return;
    const bool is_unknown = process["name"].is(Reason::other_namespace);
    seen.has_unknown_process |= is_unknown;
    if (!is_unknown) seen.pids.insert(*process.integer("pid"));
  });
  seen.has_unknown_process |= !lists_any && gpu.number("utilization.gpu").value_or(0) > 0;
}

void GpuWatch::note_xids() {
  const KernelLog log = read_log_events().value_or({});
  for (const LogEvent& event : log.events) {
    for (auto& [index, seen] : gpus_) {
      if (event.kind == LogEvent::Kind::xid && seen.address && event.address == seen.address) seen.last_xid = event;
    }
  }
}

double GpuWatch::spinning_seconds(std::int64_t index) const {
  return gpus_.contains(index) ? gpus_.at(index).spinning_seconds : 0;
}

std::set<std::int64_t> GpuWatch::pids() const {
  std::set<std::int64_t> all;
  for (const auto& [index, seen] : gpus_) all.insert(seen.pids.begin(), seen.pids.end());
  return all;
}

bool GpuWatch::has_unknown_process() const {
  return std::ranges::any_of(gpus_, [](const auto& entry) { return entry.second.has_unknown_process; });
}

std::vector<std::int64_t> GpuWatch::gpus_of(std::int64_t pid) const {
  std::vector<std::int64_t> listed;
  std::vector<std::int64_t> possible;
  for (const auto& [index, seen] : gpus_) {
    if (seen.pids.contains(pid)) listed.push_back(index);
    if (seen.has_unknown_process) possible.push_back(index);
  }
  return listed.empty() ? possible : listed;
}

void GpuWatch::describe(WatchedRank& rank, const std::set<std::int64_t>& job, double started) const {
  std::vector<std::int64_t> indices = gpus_of(rank.pid);
  // A rank may leave an unused context on another's GPU, so its own is the one that it shares least.
  const auto company = [&](std::int64_t index) { return gpus_.at(index).pids.size(); };
  if (!indices.empty()) {
    const std::size_t least = company(std::ranges::min(indices, {}, company));
    std::erase_if(indices, [&](std::int64_t index) { return company(index) > least; });
  }
  if (indices.size() == 1 || (!indices.empty() && gpus_.at(indices.front()).pids.contains(rank.pid))) {
    rank.gpu = indices.front();
  }
  for (const std::int64_t index : indices) {
    const Seen& seen = gpus_.at(index);
    const bool has_worked = seen.state != GpuState::unknown && seen.quiet_seconds < shortest_quiet_seconds;
    // That work may be another job's.
    const bool is_shared = !std::ranges::includes(job, seen.pids);
    const GpuState state = !has_worked ? seen.state : is_shared ? GpuState::unknown : GpuState::working;
    rank.gpu_state = std::max(rank.gpu_state, state);
    rank.quiet_seconds =
        index == indices.front() ? seen.quiet_seconds : std::min(rank.quiet_seconds, seen.quiet_seconds);
    if (!seen.fault.empty()) rank.gpu_trouble = formatted("GPU {} is faulty: {}", index, seen.fault);
    if (seen.last_xid && seen.last_xid->seconds_after_boot >= started) {
      rank.gpu_trouble = formatted("GPU {} had Xid {} {}", index, seen.last_xid->code, seen.last_xid->when);
    }
  }
}

}  // namespace gpufacts::job
