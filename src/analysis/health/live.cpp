#include "analysis/health/live.hpp"

#include <algorithm>

#include "analysis/health/xids.hpp"
#include "base/format.hpp"
#include "model/advice.hpp"

namespace gpufacts::health {
namespace {

/// No rule reads them, and there may be hundreds.
Gpu without_processes(const Gpu& gpu) {
  Gpu copy;
  static_cast<Record&>(copy) = gpu;
  std::ranges::transform(gpu.mig, std::back_inserter(copy.mig), without_processes);
  return copy;
}

void add_gpu(const LiveGpu& live, Evidence& evidence) {
  Gpu& earlier = evidence.snapshot.gpus.emplace_back(without_processes(live.gpu));
  evidence.xid_events[live.gpu.index()] = live.sample->xid_counts;
  if (!live.previous || live.gpu.fault()) return;
  Gpu& later = evidence.later->gpus.emplace_back();
  for (const auto& [field, reading] : live.gpu.entries()) {
    if (fields_read_twice.has(*field)) later.put(*field, reading);
  }
  later.set("index", live.gpu.index());
  // Counters are read seldom and grow slowly, so they are held against up to a minute ago.
  for (const auto& entry : later.entries()) {
    const bool is_counter = entry.field->unit == Unit::number;
    earlier.put(*entry.field, (is_counter ? live.oldest : live.previous)->gpu.get(*entry.field));
  }
}

// Indices shift when a GPU goes, so one that will soon give its UUID is not taken by its index.
bool is_yet_to_be_named(const LiveGpu& live) { return live.is_starting && !live.gpu["uuid"]; }

void add_earlier_xids(const Gpu& gpu, const LiveHost& host, Evidence& evidence) {
  for (const EarlierFailure& failure : host.earlier_failures) {
    if (failure.xid && failure.is_of(gpu)) evidence.xid_events[gpu.index()][*failure.xid] += failure.count;
  }
}

Check check_for_unlisted_gpu(const EarlierFailure& failure) {
  const std::string when = formatted("at {}, as GPU {}, which the driver no longer lists",
                                     utc_seconds(failure.last_time), failure.gpu.index);
  if (!failure.xid) return {fail("a GPU was lost " + when, advice::reboot_and_reseat), "gpu_count", {}};
  Ruling ruling = judge_xid(*failure.xid);
  ruling.evidence += " " + when;
  return {std::move(ruling), "xid.other", {}};
}

// A GPU that has fallen off the bus is often missing from the driver's list at the next start.
void add_failures_of_unlisted_gpus(const std::vector<LiveGpu>& gpus, const LiveHost& host, std::vector<Check>& checks) {
  for (const EarlierFailure& failure : host.earlier_failures) {
    const auto may_be_it = [&](const LiveGpu& live) { return failure.is_of(live.gpu) || is_yet_to_be_named(live); };
    if (std::ranges::any_of(gpus, may_be_it)) continue;
    Check found = check_for_unlisted_gpu(failure);
    const auto check = std::ranges::find(checks, found.id, &Check::id);
    if (check != checks.end() && found.is_alarm() && found.verdict > check->verdict) *check = std::move(found);
  }
}

}  // namespace

std::vector<Check> judge_live(const std::vector<LiveGpu>& gpus, const LiveHost& host, const Criteria& criteria) {
  Evidence evidence{.snapshot = host.snapshot,
                    .later = Snapshot(),
                    .seconds_between = host.seconds_between,
                    .earlier_node = host.earlier_node,
                    .log = host.log,
                    .criteria = criteria};
  evidence.snapshot.gpus.clear();
  for (const LiveGpu& live : gpus) {
    add_gpu(live, evidence);
    if (!is_yet_to_be_named(live)) add_earlier_xids(live.gpu, host, evidence);
  }
  const auto has_no_driver = [](const LiveGpu& live) { return live.gpu["memory.used"].is(Reason::no_driver); };
  if (!gpus.empty() && std::ranges::all_of(gpus, has_no_driver)) {
    for (const SystemKey key : {SystemKey("driver_version"), SystemKey("count")})
      evidence.snapshot.system.set(key, Reason::no_driver);
  }

  std::vector<Check> checks = judge_host(evidence);
  if (!criteria.has_chosen_gpus) add_failures_of_unlisted_gpus(gpus, host, checks);
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    evidence.seconds_between = gpus[i].oldest ? gpus[i].sample->clock - gpus[i].oldest->clock : 0;
    std::ranges::move(judge_gpu(evidence.snapshot.gpus[i], evidence), std::back_inserter(checks));
  }
  return with_ignored(for_the_system_of(evidence.snapshot, std::move(checks)), criteria.ignored);
}

}  // namespace gpufacts::health
