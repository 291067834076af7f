// Regions that are timed by CUDA events.
#include <rapidcheck.h>

#include "track/gpu_clock.hpp"
#include "unit/cuda_support.hpp"

namespace gpufacts::gpu_timing_test {
using namespace cuda_program;

const TrackerOptions on_gpu{.interval_seconds = 0.11, .timing = Timing::gpu};

TEST(GpuClock, DaysOfDriftMoveNoEdge) {
  EXPECT_TRUE(rc::check([] {
    const double rate = 1 + 1e-6 * *rc::gen::resize(100, rc::gen::inRange(-100, 101));
    const double queue_seconds = *rc::gen::element(0.0, 0.05, 0.9);
    const double seconds_between_steps = *rc::gen::element(100.0, 3600.0);
    constexpr double latency = 20e-6;
    const auto gpu_time = [&](double time) { return rate * time - 12345; };
    track::GpuClock clock;
    for (int step = 0; step < 2000; ++step) {
      const double now = 3e6 + step * seconds_between_steps;
      const double seen = now + 1;
      clock.place({.gpu_time = gpu_time(now + latency), .earliest = now, .latest = seen, .is_anchor = true});
      const double truth = now + latency + queue_seconds;
      RC_ASSERT(std::abs(clock.place({.gpu_time = gpu_time(truth), .earliest = now, .latest = seen}) - truth) < 2e-4);
    }
  }));
}

TEST(GpuTiming, ARegionLiesWhereItsStreamRanItAndNothingWaits) {
  play("include h100\ngpu_clock = 1.00005\npower = steps 0:100 2:600");
  make_context();
  Tracker tracker{0, on_gpu};
  enqueue(2.5 - standin::seconds());
  for (const auto& [name, seconds] : {std::pair{"forward", 0.2}, {"backward", 0.4}}) {
    const Region region = tracker.region(name, {.items = 100});
    enqueue(seconds);
  }
  EXPECT_TRUE(tracker.take("forward").empty());
  const Measurement forward = measured(tracker, "forward").at(0);
  const Measurement backward = measured(tracker, "backward").at(0);
  EXPECT_NEAR(forward.seconds, 0.2, 1e-4);
  EXPECT_NEAR(backward.start, forward.start + 0.2, 0.05);
  EXPECT_NEAR(backward.energy->joules, 600 * 0.4, 1);
  EXPECT_NEAR(*forward.energy_per_item, 600 * 0.2 / 100, 0.01);
  EXPECT_EQ(standin::calls("cuEventSynchronize") + standin::calls("cuCtxSynchronize"), 0);
}

TEST(GpuTiming, ASlowStreamHoldsUpNoOther) {
  play("include h100\ngpu_clock = 1");
  make_context();
  Tracker tracker{0, on_gpu};
  for (const auto& [name, seconds] : {std::pair{"slow", 1000.0}, {"fast", 0.05}}) {
    CUstream stream = make_stream();
    const Region region = tracker.region(name, {}, stream);
    enqueue(seconds, stream);
  }
  EXPECT_GT(measured(tracker, "fast").at(0).seconds, 0.049);
  EXPECT_TRUE(tracker.take("slow").empty());
}

TEST(GpuTiming, EventsAreUsedAgainAndEndWithTheTracker) {
  play("include h100\ngpu_clock = 1");
  make_context();
  {
    Tracker tracker{0, on_gpu};
    for (int step = 0; step < 500; ++step) tracker.region("step").end();
    EXPECT_EQ(tracker.summary("step").count, 500U);
  }
  EXPECT_LT(standin::calls("cuEventCreate"), 10);
  EXPECT_EQ(standin::calls("cuEventDestroy_v2"), standin::calls("cuEventCreate"));
  EXPECT_EQ(standin::calls("cuStreamDestroy_v2"), standin::calls("cuStreamCreate"));
}

TEST(GpuTiming, WithoutAContextItMakesNoneAndAnyThreadFindsTheProgramsOwn) {
  play("include h100\ngpu_clock = 1");
  Tracker tracker{0, on_gpu};
  spend(tracker, "before", 0.02);
  EXPECT_EQ(standin::calls("cuInit"), 0);
  CALL_CUDA(cuInit, 0);
  spend(tracker, "before", 0.02);
  EXPECT_EQ(standin::calls("cuDevicePrimaryCtxRetain"), 0);
  EXPECT_GE(tracker.summary("before").seconds, 0.04);

  make_context();
  CUstream stream = make_stream();
  std::thread([&] {
    const Region region = tracker.region("elsewhere", {}, stream);
    enqueue(0.3, stream);
    CUcontext current = nullptr;
    CALL_CUDA(cuCtxGetCurrent, &current);
    EXPECT_EQ(current, nullptr);
  }).join();
  EXPECT_GE(tracker.summary("elsewhere").seconds, 0.299);
}

TEST(GpuTiming, ACaptureIsLeftAloneAndItsRegionsAreCounted) {
  play("include h100\ngpu_clock = 1");
  make_context();
  CUstream stream = make_stream();
  Tracker tracker{0, on_gpu};
  tracker.add_stream(nullptr);
  enqueue(0.1);
  tracker.region("earlier").end();
  CALL_CUDA(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  tracker.region("step", {}, stream).end();
  EXPECT_EQ(tracker.summary("earlier").count, 1U);
  EXPECT_EQ(CALL_CUDA(cuStreamEndCapture, stream, nullptr), CUDA_SUCCESS);
  EXPECT_TRUE(contains(tracker.summary("step").energy.missing().detail, "capturing a graph"));
  tracker.region("step", {}, stream).end();
  EXPECT_EQ(tracker.summary("step").untimed, 1U);
  EXPECT_EQ(measured(tracker, "step").at(0).missed_before, 1U);
}

TEST(GpuTiming, AResetOfTheDeviceLosesOnlyTheRegionsUnderWay) {
  play("include h100\ngpu_clock = 1");
  make_context();
  Tracker tracker{0, on_gpu};
  enqueue(3);
  tracker.region("step").end();
  CALL_CUDA(cuDevicePrimaryCtxReset_v2, 0);
  make_context();
  tracker.region("step").end();
  const Summary summary = tracker.summary("step");
  EXPECT_EQ(std::pair(summary.count, summary.untimed), std::pair(1UL, 1UL));
}

TEST(GpuTiming, AStuckStreamEndsASummaryAtItsTimeout) {
  play("include h100\ngpu_clock = 1");
  make_context();
  Tracker tracker{0, {.timeout_seconds = 2, .timing = Timing::gpu}};
  enqueue(3600);
  tracker.region("step").end();
  EXPECT_TRUE(tracker.summary("step").energy.is(Reason::timed_out));
}

TEST(GpuTiming, AnotherGpusStreamAndAHiddenGpuAreErrors) {
  play("include h100\ngpu_clock = 1\ngpus = 3\ncuda_order = 0 1");
  make_context(0);
  make_context(1);
  CUstream stream = make_stream();
  EXPECT_TRUE(fails_with(ErrorCode::bad_input, "stream", [&] { Tracker(0, on_gpu).region("step", {}, stream).end(); }));
  EXPECT_TRUE(fails_with(ErrorCode::bad_input, "does not show", [] { Tracker(2, on_gpu).region("step").end(); }));
}

TEST(GpuTiming, ThreadsShareATracker) {
  play("include h100\ngpu_clock = 1");
  make_context();
  Tracker tracker{0, on_gpu};
  std::atomic<std::size_t> taken = 0;
  std::vector<std::jthread> threads;
  for (CUstream stream : {make_stream(), make_stream(), make_stream()}) {
    threads.emplace_back([&, stream] {
      for (int step = 0; step < 200; ++step) {
        const Region region = tracker.region("step", {.flops = 1e9}, stream);
        enqueue(1e-3, stream);
        taken += tracker.take("step").size();
      }
    });
  }
  threads.clear();
  EXPECT_EQ(taken + measured(tracker, "step").size(), 600U);
}

}  // namespace gpufacts::gpu_timing_test
