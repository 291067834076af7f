#include "bench/suite.hpp"

#include <algorithm>

#include "bench/measure.hpp"
#include "bench/theory.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "collect/gpu_reader.hpp"
#include "os/affinity.hpp"

namespace gpufacts::bench {
namespace {

using Results = Shared<std::vector<Result>>;
constexpr std::size_t transfer_bytes = 256U << 20U;

struct Skip {
  std::string why;
};

Result skipped_result(Result result, const std::string& why) {
  const Missing none{Reason::not_read, "the test was skipped"};
  result.skipped = why;
  result.verified = none;
  result.measured = result.spread = result.clock = result.share_at_clock = none;
  return result;
}

// Two buffers of this size still leave a fifth of the free memory.
std::size_t fitting_bytes(const Target& target, std::size_t wanted, std::size_t least) {
  const std::size_t free = usable_bytes(target, cuda::free_memory());
  if (free / 5 * 2 < least) throw Skip{formatted("only {} of memory are free", size_text(static_cast<double>(free)))};
  return std::min(wanted, free / 5 * 2);
}

WorkloadPointer arithmetic_workload(const Test& test, const Target& target, const GpuContext& gpu) {
  if (lacks_hardware_for(test, target)) throw Skip{"this card has no hardware for it"};
  const auto capability = target.capability();
  const MathVariant* variant = capability ? best_variant(test.name, *capability) : nullptr;
  if (variant == nullptr) throw Skip{"gpufacts has no kernel for it on this card"};
  if (variant->is_emulated_on(*capability)) throw Skip{"the compiler emulates it on this card"};
  return math_workload(gpu, *variant, MathProblem(*variant));
}

WorkloadPointer workload_for(const Test& test, const Target& target, const GpuContext& gpu) {
  if (test.kind == Kind::math || test.kind == Kind::tensor) return arithmetic_workload(test, target, gpu);
  if (test.kind == Kind::latency) return launch_workload(gpu);
  if (test.kind == Kind::host) {
    const std::size_t bytes = fitting_bytes(target, transfer_bytes, 8U << 20U);
    return test.name == "host.to_device" ? upload_workload(gpu, bytes) : download_workload(gpu, bytes);
  }
  // About 1.5 ms of traffic, and always far more than the L2 cache holds.
  const double least = std::max(8 * target.part.number("cache.l2").value_or(0), 32 * mebibyte);
  const double wanted = std::clamp(1.5e-3 * target.part.number("peak.bandwidth").value_or(1e12),
                                   std::min(2 * least, 4 * gibibyte), 4 * gibibyte);
  const std::size_t bytes = fitting_bytes(target, static_cast<std::size_t>(wanted), static_cast<std::size_t>(least));
  return test.name == "memory.read"    ? read_workload(gpu, bytes)
         : test.name == "memory.write" ? write_workload(gpu, bytes)
                                       : copy_workload(gpu, bytes);
}

Result run_test(Result result, const Target& target, const Plan& plan, Heartbeat& heartbeat,
                const std::function<WorkloadPointer()>& prepare) {
  try {
    const WorkloadPointer workload = prepare();
    if (plan.sustain_seconds && result.test->kind != Kind::latency) {
      measure_sustained(*workload, result, *plan.sustain_seconds, target.board.id(), heartbeat);
    } else {
      measure_burst(*workload, result, heartbeat);
    }
    observe_and_compare(result, target);
  } catch (const Skip& skip) {
    return skipped_result(result, skip.why);
  } catch (const cuda::Failure& failure) {
    if (failure.status() == cuda::unsupported_ptx_version)
      return skipped_result(result, "the driver is too old for this kernel");
    if (failure.status() == cuda::out_of_memory) return skipped_result(result, "too little memory is free");
    result.error = failure.what();
    result.verified = false;
    result.measured = result.spread = result.clock = result.share_at_clock =
        Missing{Reason::driver_error, failure.what()};
  }
  return result;
}

// A desktop card takes a moment to leave its idle clocks.
void warm_up(const GpuContext& gpu, Heartbeat& heartbeat) {
  const WorkloadPointer reading = read_workload(gpu, 8U << 20U);
  for (const Deadline end = deadline_in(0.15); Deadline::clock::now() < end; heartbeat.beat()) reading->run(64);
}

// Pinned memory lands on the NUMA node of the thread that asks for it.
Reading<std::vector<unsigned>> pin_near(const Gpu& board) {
  Shared<Gpu> answers;
  read_gpu(board.id(), {.fields = {"affinity.cpus"}}, answers);
  return answers.copy().text("affinity.cpus").map(numbers_in_ranges).map(pin_calling_thread_to);
}

void test_one_gpu(const Target& target, const Plan& plan, Heartbeat& heartbeat, Results& results) {
  const auto pinned = pin_near(target.board);
  const GpuContext gpu(target.cuda_ordinal());
  warm_up(gpu, heartbeat);
  for (std::size_t i = 0; i < plan.tests.size(); ++i) {
    const Test& test = *plan.tests[i];
    if (test.kind == Kind::peer) continue;
    heartbeat.begin(std::string(test.name), static_cast<double>(i) / static_cast<double>(plan.tests.size()));
    const Result blank{
        .test = &test, .peak = peak_of(test, target), .is_lower_bound = gives_a_lower_bound(test, target)};
    Result result = run_test(blank, target, plan, heartbeat, [&] { return workload_for(test, target, gpu); });
    if (test.kind == Kind::host && result.note.empty() && pinned.is(Reason::no_permission)) {
      result.note = "the memory may be on a far NUMA node: " + pinned.missing().detail;
    }
    results.update([&](std::vector<Result>& all) { all.push_back(std::move(result)); });
  }
}

void test_peers(const Snapshot& snapshot, const Target& from, const std::vector<Target>& others, const Plan& plan,
                Heartbeat& heartbeat, Results& results) {
  const GpuContext source(from.cuda_ordinal());
  const PairFinder pair_of(snapshot.pairs);
  for (const Target& to : others) {
    const Pair* pair = pair_of(from.board.index(), to.board.index());
    const Result blank{.test = plan.tests.back(), .peer = to.board.index(), .peak = peer_peak(from, to, pair)};
    heartbeat.begin(blank.title(), 1);
    const GpuContext destination(to.cuda_ordinal());
    const std::size_t room_there = usable_bytes(to, cuda::free_memory()) / 2;
    source.context().make_current();
    Result result = run_test(blank, from, plan, heartbeat, [&] {
      if (room_there < chunk_bytes) throw Skip{"too little memory is free"};
      return peer_workload(source, destination, fitting_bytes(from, std::min(transfer_bytes, room_there), 8U << 20U));
    });
    if (pair != nullptr && pair->flag("cuda.a_to_b") == false)
      result.note = "no P2P between these two, so the copy goes through the host";
    results.update([&](std::vector<Result>& all) { all.push_back(std::move(result)); });
  }
}

class Suite {
 public:
  Suite(const Snapshot& snapshot, const std::vector<Target>& targets, const Plan& plan, const Watcher& watcher)
      : snapshot_(snapshot), targets_(targets), plan_(plan), watcher_(watcher) {}

  SuiteResults run() && {
    for (const Target& target : targets_) {
      all_.gpus.push_back({.index = target.board.index(),
                           .instance = target.instance,
                           .name = target.part.text("name").value_or(""),
                           .refused = target.refusal});
    }
    const bool wants_peers = plan_.tests.back()->kind == Kind::peer;
    for (std::size_t i = 0; i < targets_.size() && plan_.tests.size() > (wants_peers ? 1 : 0); ++i) {
      attempt(i, [target = targets_[i], plan = plan_](Heartbeat& heartbeat, Results& results) {
        test_one_gpu(target, plan, heartbeat, results);
      });
    }
    if (wants_peers) run_peers();
    return std::move(all_);
  }

 private:
  [[nodiscard]] bool is_usable(std::size_t i) const {
    return !all_.gpus[i].refused && !all_.gpus[i].hung_in && !all_.gpus[i].error && !all_.was_interrupted;
  }

  void attempt(std::size_t i, const std::function<void(Heartbeat&, Results&)>& work) {
    if (!is_usable(i)) return;
    GpuResults& gpu = all_.gpus[i];
    const auto results = std::make_shared<Results>();
    const auto watch = [&](const std::string& activity, double done) {
      return watcher_(formatted("GPU {}: {}", gpu.index, activity),
                      (static_cast<double>(i) + done) / static_cast<double>(targets_.size()));
    };
    const Task task{.cuda_ordinal = targets_[i].cuda_ordinal(),
                    .work = [work, results](Heartbeat& heartbeat) { work(heartbeat, *results); }};
    const Outcome outcome = run_watched({task}, plan_.timeout_seconds, watch).front();
    for (Result& result : results->copy()) gpu.results.push_back(std::move(result));
    all_.was_interrupted |= outcome.kind == Outcome::interrupted;
    if (outcome.kind == Outcome::hung) gpu.hung_in = outcome.detail;
    if (outcome.kind == Outcome::failed) gpu.error = outcome.detail;
  }

  void run_peers() {
    const auto can_pair = [&](std::size_t i) { return is_usable(i) && !targets_[i].instance; };
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      std::vector<Target> later;
      bool has_partner = false;
      for (std::size_t other = 0; other < targets_.size(); ++other) {
        if (other == i || !can_pair(i) || !can_pair(other)) continue;
        has_partner = true;
        if (targets_[other].board.index() > targets_[i].board.index()) later.push_back(targets_[other]);
      }
      if (!has_partner && is_usable(i)) {
        all_.gpus[i].results.push_back(skipped_result({.test = plan_.tests.back(), .peak = Reason::not_supported},
                                                      "it needs two GPUs without MIG"));
      }
      if (later.empty()) continue;
      attempt(i,
              [snapshot = snapshot_, from = targets_[i], later, plan = plan_](Heartbeat& heartbeat, Results& results) {
                test_peers(snapshot, from, later, plan, heartbeat, results);
              });
    }
  }

  const Snapshot& snapshot_;
  const std::vector<Target>& targets_;
  const Plan& plan_;
  const Watcher& watcher_;
  SuiteResults all_;
};

}  // namespace

Plan Plan::of_every_test() {
  Plan plan;
  for (const Test& test : bench::tests) plan.tests.push_back(&test);
  return plan;
}

SuiteResults run_suite(const Snapshot& snapshot, const std::vector<Target>& targets, const Plan& plan,
                       const Watcher& watcher) {
  return Suite(snapshot, targets, plan, watcher).run();
}

}  // namespace gpufacts::bench
