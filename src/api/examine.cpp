#include "api/examine.hpp"

#include <algorithm>
#include <thread>

#include "analysis/health/load_rules.hpp"
#include "base/time.hpp"
#include "bench/targets.hpp"
#include "collect/collect.hpp"
#include "collect/logged_xids.hpp"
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
  constexpr std::uint64_t alarming = throttle::hardware_slowdown | throttle::power_brake | throttle::for_heat;
  return (throttle::mask_of(gpu).value_or(0) & alarming) != 0;
}

Evidence gather_evidence(const Options& options, const FieldSet& more_fields) {
  constexpr double pause = 0.3;
  Request request = options.request;
  request.fields.add(more_fields)
      .add(judged_fields())
      .add({"cuda.index"})
      .add(FieldSet::of(Scope::system))
      .add(FieldSet::of(Scope::other_device));
  request.instances = true;
  const double start = steady_seconds();
  Evidence evidence{
      .snapshot = chosen_or_lost(request), .xids = read_logged_xids(), .expected_gpus = options.expected_gpus};
  if (options.redacts) redact(evidence.snapshot);
  if (evidence.snapshot.gpus.empty()) return evidence;

  // The first reading may have come at the very end of a slow start, and only a whole pause tells a flicker.
  const std::vector<Gpu>& gpus = evidence.snapshot.gpus;
  const double since = std::any_of(gpus.begin(), gpus.end(), may_be_slowed) ? steady_seconds() : start;
  std::this_thread::sleep_for(std::chrono::duration<double>(since + pause - steady_seconds()));
  evidence.seconds_between = steady_seconds() - start;
  request.fields = fields_read_twice;
  request.instances = false;
  request.may_start_cuda = false;
  evidence.later = unless_gone([&] { return chosen_or_lost(request); });
  return evidence;
}

}  // namespace

Examination examine(const Options& options, const bench::Watcher& watcher) {
  const Evidence before = gather_evidence(options, options.load_seconds ? bench::target_fields() : FieldSet());
  if (!options.load_seconds) return {before.snapshot, judge(before)};

  bench::LoadTest load = bench::run_load_test(before.snapshot, *options.load_seconds, options.even_if_busy,
                                              options.request.timeout_seconds, watcher);
  const std::int64_t listed = std::ssize(before.snapshot.gpus);
  load.expected_gpus = std::min(options.expected_gpus.value_or(0), listed);
  const auto after = load.was_interrupted ? std::nullopt : unless_gone([&] { return gather_evidence(options, {}); });
  std::vector<Check> checks = judge(after.value_or(before));
  for (Check& check : judge_load(load, before.snapshot, after ? after->snapshot : Snapshot()))
    checks.push_back(std::move(check));
  return {before.snapshot, std::move(checks), std::move(load)};
}

}  // namespace gpufacts::health
