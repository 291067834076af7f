#include "api/examine.hpp"

#include <algorithm>
#include <thread>

#include "analysis/health/load_rules.hpp"
#include "base/time.hpp"
#include "collect/collect.hpp"
#include "model/redact.hpp"
#include "model/throttle.hpp"

namespace gpufacts::health {
namespace {

// Nothing, where a chosen GPU has gone since the first reading. The rules that need a second one then say so.
template <class Read>
std::optional<std::invoke_result_t<Read>> unless_gone(Read read) {
  try {
    return read();
  } catch (const Error&) {
    return std::nullopt;
  }
}

// A lost GPU no longer gives the UUID that it was chosen by. That is a verdict, and no bad argument.
Snapshot chosen_or_lost(Request request) {
  try {
    return collect(request);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::gpu_lost) throw;
    request.selection = {};
    Snapshot snapshot = collect(request);
    std::erase_if(snapshot.gpus, [](const Gpu& gpu) { return !gpu.fault(); });
    if (snapshot.gpus.empty()) throw;
    return snapshot;
  }
}

bool may_be_slowed(const Gpu& gpu) {
  constexpr std::uint64_t alarming =
      throttle::hardware_slowdown | throttle::power_brake | throttle::thermal_cap | throttle::thermal_slowdown;
  return (static_cast<std::uint64_t>(gpu.integer("clocks_event_reasons.active").value_or(0)) & alarming) != 0;
}

Evidence gather_evidence(const Orders& orders, const FieldSet& more_fields) {
  constexpr double pause = 0.3;
  Request request = orders.request;
  request.fields.add(more_fields)
      .add(judged_fields())
      .add({"cuda.index", "mig.profile"})
      .add(FieldSet::of(Scope::system))
      .add(FieldSet::of(Scope::other_device));
  const double start = steady_seconds();
  Evidence evidence{chosen_or_lost(request), {}, 0, read_logged_xids(), orders.expected_gpus};
  if (orders.redacts) redact(evidence.snapshot);
  if (evidence.snapshot.gpus.empty()) return evidence;

  // The first reading may have come at the very end of a slow start, and only a whole pause tells a flicker.
  const std::vector<Gpu>& gpus = evidence.snapshot.gpus;
  const double since = std::any_of(gpus.begin(), gpus.end(), may_be_slowed) ? steady_seconds() : start;
  std::this_thread::sleep_for(std::chrono::duration<double>(since + pause - steady_seconds()));
  evidence.seconds_between = steady_seconds() - start;
  request.fields = fields_read_twice;
  request.may_start_cuda = false;
  evidence.later = unless_gone([&] { return chosen_or_lost(request); });
  return evidence;
}

}  // namespace

Examination examine(const Orders& orders, const bench::Watcher& watcher) {
  const Evidence before = gather_evidence(orders, orders.load_seconds ? bench::target_fields() : FieldSet());
  if (!orders.load_seconds) return {before.snapshot, judge(before)};

  LoadTest load = run_load_test(before.snapshot, *orders.load_seconds, orders.even_if_busy,
                                orders.request.timeout_seconds, watcher);
  const std::int64_t listed = std::ssize(before.snapshot.gpus);
  load.expected_gpus = std::min(orders.expected_gpus.value_or(0), listed);
  const auto after = load.was_interrupted ? std::nullopt : unless_gone([&] { return gather_evidence(orders, {}); });
  std::vector<Check> checks = judge(after.value_or(before));
  for (Check& check : judge_load(load, before.snapshot, after ? after->snapshot : Snapshot()))
    checks.push_back(std::move(check));
  return {before.snapshot, std::move(checks), std::move(load)};
}

}  // namespace gpufacts::health
