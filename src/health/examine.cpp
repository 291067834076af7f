#include "health/examine.hpp"

#include <thread>

#include "collect/collect.hpp"
#include "health/load_rules.hpp"
#include "model/redact.hpp"
#include "model/timestamp.hpp"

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

Evidence gather_evidence(const Orders& orders, const FieldSet& more_fields) {
  // The two readings must be 300 ms apart, and NVML's start comes before the first.
  constexpr double pause = 0.4;
  Request request = orders.request;
  request.fields.add(more_fields)
      .add(judged_fields())
      .add({"cuda.index", "mig.profile"})
      .add(FieldSet::of(Scope::system))
      .add(FieldSet::of(Scope::other_device));
  const double start = steady_seconds();
  Evidence evidence{collect(request), {}, 0, read_logged_xids(), orders.expected_gpus};
  if (orders.redacts) redact(evidence.snapshot);
  if (evidence.snapshot.gpus.empty()) return evidence;

  std::this_thread::sleep_for(std::chrono::duration<double>(start + pause - steady_seconds()));
  evidence.seconds_between = steady_seconds() - start;
  request.fields = fields_read_twice;
  request.may_start_cuda = false;
  evidence.later = unless_gone([&] { return collect(request); });
  return evidence;
}

}  // namespace

Examination examine(const Orders& orders, const bench::Watcher& watcher) {
  const Evidence before = gather_evidence(orders, orders.load_seconds ? bench::target_fields() : FieldSet());
  if (!orders.load_seconds) return {before.snapshot, judge(before)};

  LoadTest load = run_load_test(before.snapshot, *orders.load_seconds, orders.even_if_busy,
                                orders.request.timeout_seconds, watcher);
  const auto after = load.was_interrupted ? std::nullopt : unless_gone([&] { return gather_evidence(orders, {}); });
  std::vector<Check> checks = judge(after.value_or(before));
  for (Check& check : judge_load(load, before.snapshot, after ? after->snapshot : Snapshot()))
    checks.push_back(std::move(check));
  return {before.snapshot, std::move(checks), std::move(load)};
}

}  // namespace gpufacts::health
