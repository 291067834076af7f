// Kernels on a stream that the tracker does not know, and the programs that must not be taken for that.
#include "base/format.hpp"
#include "unit/cuda_support.hpp"

namespace gpufacts::unseen_work_test {
using namespace cuda_program;

constexpr double kernel_seconds = 0.2;
/// Longer than mere launches take, so that only the GPU's activity can speak against such a region.
constexpr double computing_seconds = 0.001;
constexpr std::size_t steps = 15;

std::string busy(int percent) { return formatted("nvmlDeviceGetUtilizationRates = {0} 0\ngpm(1) = {0}\n", percent); }

void compute_for(double seconds) {
  for (const double end = steady_seconds() + seconds; steady_seconds() < end;) continue;
}

void compute() { compute_for(computing_seconds); }

class UnseenWork : public testing::Test {
 protected:
  /// On a busy GPU, unless the lines say otherwise. The tracker cannot see the whole context.
  void start(const std::string& lines = "") {
    tracker.reset();
    simulate("include h100\ngpu_clock = 1\ncuCtxRecordEvent = absent\n" + busy(95) + lines);
    make_context();
    unseen = make_stream();
    tracker.emplace();
  }

  /// Each step waits for the GPU after its region.
  Summary run(
      const std::function<void()>& inside, const std::function<void()>& outside = [] {}, Work work = {}) {
    for (std::size_t step = 0; step < steps; ++step) {
      {
        const Region region = tracker->region("step", work);
        inside();
      }
      outside();
      pause_for(kernel_seconds);
      taken += tracker->take("step").size();
    }
    const Summary summary = tracker->summary("step");
    taken += tracker->take("step").size();
    return summary;
  }

  void compute_and_launch(double seconds) const {
    compute();
    enqueue(seconds, unseen);
  }

  /// A region with FLOPs, of which the default stream shows little.
  void launch_a_part(double unseen_seconds) {
    const Region region = tracker->region("step", {.flops = 1});
    enqueue(0.002);
    enqueue(unseen_seconds, unseen);
  }

  void compute_in_a_region() {
    const Region region = tracker->region("step");
    compute();
  }

  void expect_all_timed(const Summary& summary) const {
    EXPECT_EQ(summary.count, steps);
    EXPECT_EQ(taken, steps);
  }

  std::optional<Tracker> tracker;
  CUstream unseen = nullptr;
  std::size_t taken = 0;
  const std::function<void()> launch_unseen = [this] { compute_and_launch(0.95 * kernel_seconds); };
  const std::function<void()> launch_seen = [] { enqueue(0.95 * kernel_seconds); };
};

TEST_F(UnseenWork, ItGivesAReasonAndNoFigureUntilTheStreamIsAdded) {
  start(busy(0) + "[at 0.7]\n" + busy(95));
  const Summary summary = run(launch_unseen, [] {}, {.flops = 1, .items = 8});
  EXPECT_EQ(std::tuple(summary.count, summary.untimed, taken), std::tuple(0UL, steps, 0UL));
  EXPECT_TRUE(contains(summary.items_per_second.missing().detail, "add_stream"));
  tracker->add_stream(unseen);
  EXPECT_NEAR(run(launch_unseen).seconds, steps * (computing_seconds + 0.95 * kernel_seconds), 1e-2);
}

TEST_F(UnseenWork, ALoaderInTheSameLoopKeepsItsTime) {
  start();
  const auto wait_and_load = [&] {
    pause_for(kernel_seconds);
    spend(*tracker, "loading", 0.008);
  };
  EXPECT_EQ(run(launch_unseen, wait_and_load).untimed, steps);
  EXPECT_NEAR(tracker->summary("loading").seconds, steps * 0.008, 1e-3);
}

TEST_F(UnseenWork, ALoaderBeforeWorkOutsideAnyRegionIsNone) {
  start();
  expect_all_timed(run([] { pause_for(0.008); }, launch_seen));
}

TEST_F(UnseenWork, WorkThatAKnownStreamShowsIsNone) {
  start();
  expect_all_timed(run(compute, [] { enqueue(1.01 * kernel_seconds); }));
}

TEST_F(UnseenWork, WorkInAnotherRegionIsNone) {
  start();
  expect_all_timed(run(compute, [&] {
    const Region region = tracker->region("other");
    launch_seen();
  }));
}

TEST_F(UnseenWork, ItShowsBesideWorkOnAKnownStream) {
  start();
  const auto launch_a_little = [&] {
    const Region region = tracker->region("other");
    enqueue(0.2 * kernel_seconds);
  };
  EXPECT_EQ(run(launch_unseen, launch_a_little).untimed, steps);
  EXPECT_NEAR(tracker->summary("other").seconds, steps * 0.2 * kernel_seconds, 1e-2);
}

TEST_F(UnseenWork, ALongLoaderExplainsNoWork) {
  start(busy(50));
  EXPECT_EQ(run(launch_unseen, [&] { spend(*tracker, "loading", kernel_seconds); }).untimed, steps);
}

TEST_F(UnseenWork, AShortRunGetsTheReasonToo) {
  start(busy(0) + "[at 1.2]\n" + busy(95) + "[at 1.6]\n" + busy(0));
  pause_for(1.2);
  for (int step = 0; step < 4; ++step) {
    const Region region = tracker->region("step");
    compute_and_launch(0.1);
  }
  const Summary summary = tracker->summary("step");
  EXPECT_EQ(std::tuple(summary.count, summary.untimed, tracker->take("step").size()), std::tuple(0UL, 4UL, 0UL));
}

// A copy is no activity, and a kernel beside other work adds none.
TEST_F(UnseenWork, ABareLaunchGetsTheReasonWhateverTheGpuShows) {
  start(busy(0));
  const auto launch = [&] { enqueue(0.001, unseen); };
  EXPECT_EQ(run(launch).untimed, steps);
  enqueue(5);
  const Summary summary = run(launch);
  EXPECT_EQ(std::tuple(summary.count, summary.untimed, taken), std::tuple(0UL, 2 * steps, 0UL));
  EXPECT_TRUE(contains(summary.energy.missing().detail, "as brief as a launch"));
}

TEST_F(UnseenWork, ItShowsBehindALittleKnownWorkOfTheSameRegion) {
  start();
  const auto clear_and_launch = [&] {
    enqueue(200e-6);
    enqueue(0.95 * kernel_seconds, unseen);
  };
  EXPECT_EQ(run(clear_and_launch).untimed, steps);
}

TEST_F(UnseenWork, ALongRegionWithFlopsGetsTheReason) {
  start();
  const auto launch_slowly = [&] {
    compute_for(0.015);
    launch_unseen();
  };
  EXPECT_EQ(run(launch_slowly, [] {}, {.flops = 1}).untimed, steps);
  EXPECT_EQ(taken, 0U);
}

TEST_F(UnseenWork, ARegionWithFlopsThatLoadsItsDataFirstGetsTheReason) {
  start(busy(60));
  const auto load_and_launch = [&] {
    pause_for(0.25 * kernel_seconds);
    enqueue(0.75 * kernel_seconds, unseen);
  };
  EXPECT_EQ(run(load_and_launch, [] {}, {.flops = 1}).untimed, steps);
}

TEST_F(UnseenWork, ARegionWithFlopsThatWaitsForThemKeepsItsTime) {
  start(busy(50));
  const auto launch_and_wait = [&] {
    enqueue(kernel_seconds, unseen);
    pause_for(kernel_seconds);
  };
  expect_all_timed(run(launch_and_wait, [] {}, {.flops = 1}));
}

TEST_F(UnseenWork, FlopsOfWhichAKnownStreamShowsLittleGetTheReasonUntilTheRestIsAdded) {
  start();
  make_stream();
  const auto launch_on_both = [&] {
    enqueue(0.05 * kernel_seconds);
    launch_unseen();
  };
  EXPECT_EQ(run(launch_on_both, [] {}, {.flops = 1}).untimed, steps);
  tracker->add_stream(unseen);
  EXPECT_EQ(run(launch_on_both, [] {}, {.flops = 1}).count, steps);
}

// The readings cannot tell the rest of a step from the region's own work on an unknown stream.
TEST_F(UnseenWork, AThirdOfAStepGetsTheReasonUntilNoStreamIsUnknown) {
  start();
  const auto forward = [] { enqueue(0.3 * kernel_seconds); };
  const auto backward = [] { enqueue(0.65 * kernel_seconds); };
  EXPECT_EQ(run(forward, backward, {.flops = 1}).untimed, steps);
  tracker->add_stream(nullptr);
  expect_all_timed(run(forward, backward, {.flops = 1}));
}

TEST_F(UnseenWork, FlopsOnAKnownStreamKeepTheirTimeWhereRegionsHoldMostOfTheStep) {
  start();
  expect_all_timed(run([] { enqueue(0.8 * kernel_seconds); }, [] { enqueue(0.15 * kernel_seconds); }, {.flops = 1}));
}

TEST_F(UnseenWork, FlopsOfWhichAnAddedStreamShowsLittleGetTheReasonUntilTheRestIsAdded) {
  start();
  make_stream();
  CUstream added = make_stream();
  tracker->add_stream(added);
  const auto launch_on_both = [&] {
    enqueue(0.05 * kernel_seconds, added);
    launch_unseen();
  };
  EXPECT_EQ(run(launch_on_both, [] {}, {.flops = 1}).untimed, steps);
  tracker->add_stream(unseen);
  EXPECT_EQ(run(launch_on_both, [] {}, {.flops = 1}).count, steps);
}

TEST_F(UnseenWork, FlopsGetTheReasonBesideAStreamThatEachStepAdds) {
  start();
  int step = 0;
  const auto launch_on_both = [&] {
    CUstream added = make_stream();
    tracker->add_stream(added);
    enqueue((++step % 4 == 0 ? 0.05 : 0.015) * kernel_seconds, added);
    launch_unseen();
  };
  EXPECT_EQ(run(launch_on_both, [] {}, {.flops = 1}).untimed, steps);
}

// No region is recorded before the summary, since the known stream has work at each end.
TEST_F(UnseenWork, AShortRunWithFlopsOfWhichAKnownStreamShowsLittleGetsTheReasonHoweverLateItsSummary) {
  for (const int regions : {2, 4}) {
    for (const double wait : {0, 3, 30}) {
      start(busy(0) + "[at 1.2]\n" + busy(95) + "[at 1.6]\n" + busy(0));
      pause_for(1.2);
      for (int step = 0; step < regions; ++step) launch_a_part(0.4 / regions);
      if (wait > 3) tracker->take("step");
      pause_for(wait);
      EXPECT_EQ(tracker->take("step").size(), 0U) << regions << " " << wait;
      EXPECT_EQ(tracker->summary("step").untimed, regions) << regions << " " << wait;
    }
  }
}

TEST_F(UnseenWork, AShortRunWithFlopsKeepsItsTimeBeforeALongRegionOfAnotherName) {
  start();
  for (int step = 0; step < 5; ++step) {
    const Region region = tracker->region("step", {.flops = 1});
    enqueue(0.1);
  }
  pause_for(0.5);
  {
    const Region region = tracker->region("evaluation", {.flops = 1});
    enqueue(30);
    pause_for(30);
  }
  EXPECT_EQ(tracker->summary("step").count, 5U);
}

TEST_F(UnseenWork, OneRegionWithFlopsKeepsItsTimeLongBeforeOtherWork) {
  start(busy(0) + "[at 20]\n" + busy(95));
  {
    const Region region = tracker->region("step", {.flops = 1});
    enqueue(0.1);
  }
  pause_for(1);
  tracker->take("step");
  pause_for(30);
  EXPECT_EQ(tracker->summary("step").count, 1U);
}

TEST_F(UnseenWork, FlopsGetTheReasonWithoutGpmOnceNoWarmUpExplainsTheReadings) {
  start("nvmlGpm* = error 3\n" + busy(20));
  for (int step = 0; step < 20; ++step) {
    launch_a_part(0.04);
    pause_for(0.2);
  }
  EXPECT_EQ(tracker->summary("step").untimed, 20U);
}

TEST_F(UnseenWork, FlopsGetTheReasonOnAMostlyIdleGpu) {
  start(busy(10));
  for (int step = 0; step < 30; ++step) {
    launch_a_part(0.2);
    pause_for(2);
  }
  EXPECT_EQ(tracker->summary("step").untimed, 30U);
}

TEST_F(UnseenWork, AnInnerRegionBehindKnownWorkDoesNotExplainTheTimeBeforeItsStep) {
  start();
  const auto launch_and_optimize = [&] {
    enqueue(0.05 * kernel_seconds);
    launch_unseen();
    const Region inner = tracker->region("optimizer");
    enqueue(0.05 * kernel_seconds);
  };
  EXPECT_EQ(run(launch_and_optimize, [] {}, {.flops = 1}).untimed, steps);
}

TEST_F(UnseenWork, AStepThatWaitsBeforeAnInnerRegionKeepsItsTime) {
  start();
  const auto wait_and_optimize = [&] {
    enqueue(2 * kernel_seconds);
    pause_for(2 * kernel_seconds);
    const Region inner = tracker->region("optimizer");
    enqueue(kernel_seconds);
  };
  expect_all_timed(run(wait_and_optimize, [] {}, {.flops = 1}));
}

TEST_F(UnseenWork, StepsThatExplainTheReadingsKeepTheirTimeBeforeOtherWork) {
  start();
  for (std::size_t step = 0; step < steps; ++step) {
    const Region region = tracker->region("step", {.flops = 1});
    launch_seen();
    pause_for(kernel_seconds);
  }
  pause_for(5);
  EXPECT_EQ(tracker->summary("step").count, steps);
}

TEST_F(UnseenWork, TheFirstUseOfAnAddedStreamWithdrawsNoTimes) {
  start(busy(0));
  make_stream();
  tracker->add_stream(unseen);
  for (int step = 0; step < 8; ++step) {
    pause_for(0.1);
    const Region region = tracker->region("step", {.flops = 1});
    enqueue(0.001);
    if (step >= 4) enqueue(0.01, unseen);
  }
  EXPECT_EQ(tracker->summary("step").count, 8U);
}

TEST_F(UnseenWork, AnAddedStreamWithdrawsTheTimesThatLackedIt) {
  start();
  make_stream();
  for (int step = 0; step < 8; ++step) {
    if (step == 4) tracker->add_stream(unseen);
    launch_a_part(0.19);
    pause_for(0.2);
  }
  const Summary summary = tracker->summary("step");
  EXPECT_EQ(summary.untimed, 4U);
  EXPECT_NEAR(summary.seconds, 4 * 0.19, 1e-2);
}

TEST_F(UnseenWork, ANameGetsItsTimesAgainOnceOtherWorkHasEnded) {
  start("[at 5]\n" + busy(10));
  const auto launch = [] { enqueue(0.1 * kernel_seconds); };
  EXPECT_EQ(run(launch, [] {}, {.flops = 1}).count, 0U);
  for (int round = 0; round < 6; ++round) run(launch, [] {}, {.flops = 1});
  const std::size_t untimed = tracker->summary("step").untimed;
  EXPECT_EQ(run(launch, [] {}, {.flops = 1}).untimed, untimed);
}

// Wherever the two fall within a reading.
TEST_F(UnseenWork, FlopsOnAKnownStreamKeepTheirTimeRightAfterAWarmUp) {
  for (const std::string gpm : {"", "nvmlGpm* = error 3\n"}) {
    for (const double warm_up : {0.05, 0.15, 0.25, 0.35, 0.45, 0.75}) {
      start(gpm + busy(0) + "[at 1.01]\n" + busy(100) + formatted("[at {}]\n", 1.03 + warm_up) + busy(0));
      pause_for(1.01 + warm_up);
      {
        const Region region = tracker->region("step", {.flops = 1});
        enqueue(0.02);
      }
      EXPECT_NEAR(tracker->summary("step").seconds, 0.02, 1e-3) << gpm << warm_up;
    }
  }
}

TEST_F(UnseenWork, ShortKernelsOnAKnownStreamAreNone) {
  start(busy(0));
  expect_all_timed(run([] { enqueue(200e-6); }));
}

TEST_F(UnseenWork, AProgramThatHasToldEveryStreamHasNoneUntilItMakesAnother) {
  start();
  Tracker another_of_ours;
  another_of_ours.region("step").end();
  tracker->add_stream(unseen);
  expect_all_timed(run([] {}));
  make_stream();
  EXPECT_EQ(run([] {}).untimed, steps);
}

TEST_F(UnseenWork, AStreamThatComesBackCountsOnce) {
  start(busy(0));
  CUstream stream = make_stream();
  tracker->add_stream(stream);
  tracker->remove_stream(stream);
  tracker->add_stream(stream);
  EXPECT_EQ(run([] {}).untimed, steps);
}

TEST_F(UnseenWork, ItShowsWhileOtherStreamsAreAdded) {
  start();
  EXPECT_EQ(run(launch_unseen, [&] { tracker->add_stream(make_stream()); }).untimed, steps);
}

TEST_F(UnseenWork, ADriverThatNumbersNoStreamsCannotRuleItOut) {
  start("cuStreamGetId = absent");
  tracker->add_stream(unseen);
  EXPECT_EQ(run([] {}).untimed, steps);
}

TEST_F(UnseenWork, AShortRunRightAfterOtherWorkGetsTheReason) {
  start("[at 1]\n" + busy(0) + "[at 1.11]\n" + busy(100) + "[at 1.19]\n" + busy(0));
  pause_for(1.11);
  for (int step = 0; step < 4; ++step) {
    const Region region = tracker->region("step");
    compute_and_launch(0.02);
  }
  EXPECT_EQ(tracker->summary("step").untimed, 4U);
}

TEST_F(UnseenWork, AShortRunAfterOtherWorkIsNone) {
  start("[at 0.9]\n" + busy(0));
  pause_for(1.2);
  for (int step = 0; step < 4; ++step) compute_in_a_region();
  EXPECT_EQ(tracker->summary("step").count, 4U);
}

TEST_F(UnseenWork, AShortRunRightAfterKnownWorkIsNone) {
  start(busy(0) + "[at 1]\n" + busy(100) + "[at 1.55]\n" + busy(0));
  pause_for(1);
  {
    const Region region = tracker->region("other");
    enqueue(0.55);
  }
  pause_for(0.551);
  for (int step = 0; step < 4; ++step) compute_in_a_region();
  EXPECT_EQ(tracker->summary("step").count, 4U);
}

TEST_F(UnseenWork, ItShowsLongAfterAnotherNamesFirstRegion) {
  start();
  spend(*tracker, "loading", 9.5);
  EXPECT_EQ(run(launch_unseen).untimed, steps);
}

TEST_F(UnseenWork, ItShowsAgainAfterTheWrongStreamIsAdded) {
  start();
  run(launch_unseen);
  tracker->add_stream(make_stream());
  for (int step = 0; step < 4; ++step) {
    const Region region = tracker->region("step");
    launch_unseen();
  }
  EXPECT_EQ(tracker->summary("step").count, 0U);
}

TEST_F(UnseenWork, KnownWorkAfterTheLastRegionIsNone) {
  start();
  for (int step = 0; step < 4; ++step) compute_in_a_region();
  enqueue(5);
  EXPECT_EQ(tracker->summary("step").count, 4U);
}

TEST_F(UnseenWork, ItShowsWithoutGpm) {
  start("nvmlGpm* = error 3");
  EXPECT_EQ(run(launch_unseen).untimed, steps);
}

TEST_F(UnseenWork, AShortRunBeforeKnownWorkIsNone) {
  start();
  for (int step = 0; step < 4; ++step) {
    compute_in_a_region();
    const Region region = tracker->region("other");
    enqueue(1);
  }
  EXPECT_EQ(tracker->summary("step").count, 4U);
}

TEST_F(UnseenWork, OneLongEvaluationIsNone) {
  start();
  for (int step = 0; step < 10; ++step) {
    compute_in_a_region();
    pause_for(step == 5 ? 60 : 0.001);
  }
  EXPECT_EQ(tracker->summary("step").count, 10U);
  pause_for(1);
  EXPECT_EQ(tracker->take("step").size(), 10U);
}

TEST_F(UnseenWork, AProgramThatHasAddedTheDefaultStreamHasNone) {
  start();
  tracker->add_stream(nullptr);
  expect_all_timed(run(compute, launch_seen));
}

TEST_F(UnseenWork, ItShowsOnASharedGpu) {
  start("compute_processes = 4321:1000000000 4322:10000000");
  EXPECT_EQ(run(launch_unseen).untimed, steps);
}

TEST_F(UnseenWork, OnAnIdleGpuThereIsNone) {
  start(busy(0));
  expect_all_timed(run(compute));
}

}  // namespace gpufacts::unseen_work_test
