#include "api/examine.hpp"

#include <algorithm>

#include "analysis/health/load_rules.hpp"
#include "analysis/health/peers.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "bench/targets.hpp"
#include "collect/collect.hpp"
#include "collect/log_events.hpp"
#include "model/redact.hpp"
#include "model/throttle.hpp"
#include "os/threads.hpp"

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

bool may_be_slowed(const Gpu& gpu) { return (throttle::mask_of(gpu).value_or(0) & throttle::alarming) != 0; }

Evidence gather_evidence(const Options& options, const FieldSet& more_fields) {
  constexpr double pause = 0.3;
  Request request = options.request;
  request.fields.add(more_fields)
      .add(judged_fields())
      .add(judged_node_fields())
      .add({"cuda.index", "cuda.dma_buf_supported"})
      .add(FieldSet::of(Scope::system));
  request.instances = true;
  const double start = steady_seconds();
  Evidence evidence{.snapshot = chosen_or_lost(request), .log = read_log_events(), .criteria = options.criteria};
  if (options.redacts) {
    redact(evidence.snapshot);
    evidence.log = evidence.log.map([](KernelLog log) {
      redact(log);
      return log;
    });
  }
  if (evidence.snapshot.gpus.empty()) return evidence;

  // The first reading may have come at the very end of a slow start, and only a whole pause tells a flicker.
  const std::vector<Gpu>& gpus = evidence.snapshot.gpus;
  const double since = std::any_of(gpus.begin(), gpus.end(), may_be_slowed) ? steady_seconds() : start;
  pause_until(deadline_at(since + pause));
  evidence.seconds_between = steady_seconds() - start;
  request.fields = FieldSet::of(Scope::rdma_port);
  request.fields.add(FieldSet::of(Scope::pci_device)).add(fields_read_twice).add<Scope::system>({"count.rdma_ports"});
  request.instances = false;
  request.may_start_cuda = false;
  evidence.later = unless_gone([&] { return chosen_or_lost(request); });
  if (evidence.later) {
    evidence.earlier_node = std::exchange(evidence.snapshot.node, evidence.later->node);
    evidence.snapshot.system.set("count.rdma_ports", evidence.later->system["count.rdma_ports"]);
  }
  return evidence;
}

}  // namespace

std::vector<std::string_view> check_ids() {
  std::vector<std::string_view> ids = passive_check_ids();
  ids.push_back(peers_check_id);
  // All but "load" itself: a test that did not run to its end must never pass.
  std::ranges::remove_copy(load_check_ids, std::back_inserter(ids), "load");
  return ids;
}

std::vector<std::string> check_ids_in(std::string_view list) {
  const std::vector<std::string_view> known = check_ids();
  std::vector<std::string> ids;
  for (const std::string_view item : split(list, ',')) {
    const std::string id = lower(trim(item));
    if (std::ranges::find(known, id) != known.end()) {
      ids.push_back(id);
    } else if (!id.empty()) {
      const std::string_view nearest = nearest_word(id, known);
      throw Error(ErrorCode::bad_input, formatted("\"{}\" is not a check that can be ignored; {}", trim(item),
                                                  nearest.empty() ? "`gpufacts check -v` lists them"
                                                                  : formatted("did you mean {}?", nearest)));
    }
  }
  return ids;
}

Examination examine_saved(Snapshot snapshot, Reading<KernelLog> log, const Options& options) {
  const std::int64_t gpus_in_file = std::ssize(snapshot.gpus);
  options.request.selection.apply(snapshot);
  if (options.redacts) redact(snapshot);
  const Evidence evidence{.snapshot = std::move(snapshot),
                          .log = std::move(log),
                          .gpus_in_file = gpus_in_file,
                          .criteria = options.criteria};
  return {evidence.snapshot, judge(evidence)};
}

Examination examine(const Options& options, const bench::Watcher& watcher) {
  const Evidence before = gather_evidence(options, options.load_seconds ? bench::target_fields() : FieldSet());
  if (!options.load_seconds) return {before.snapshot, judge(before)};

  bench::LoadTest load = bench::run_load_test(before.snapshot, *options.load_seconds, options.even_if_busy,
                                              options.request.timeout_seconds, watcher);
  const std::int64_t listed = std::ssize(before.snapshot.gpus);
  load.expected_gpus = std::min(options.criteria.expected_gpus.value_or(0), listed);
  const auto after = load.was_interrupted ? std::nullopt : unless_gone([&] { return gather_evidence(options, {}); });
  std::vector<Check> checks = judge(after.value_or(before));
  const std::vector<Check> of_load = judge_load(load, before.snapshot, after ? after->snapshot : Snapshot());
  std::ranges::move(with_ignored(for_the_system_of(before.snapshot, of_load), options.criteria.ignored),
                    std::back_inserter(checks));
  return {before.snapshot, std::move(checks), std::move(load)};
}

}  // namespace gpufacts::health
