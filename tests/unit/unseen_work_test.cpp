// Kernels on a stream that the tracker does not know, and the programs that must not be taken for that.
#include "unit/cuda_support.hpp"

namespace gpufacts::unseen_work_test {
using namespace cuda_program;

constexpr double kernel_seconds = 0.2;
constexpr std::size_t steps = 15;

class UnseenWork : public testing::Test {
 protected:
  /// On a busy GPU that this process has to itself, unless the lines say otherwise.
  void start(const std::string& lines = "") {
    simulate(
        "include h100\ngpu_clock = 1\nnvmlDeviceGetUtilizationRates = 95 40\n"
        "memory = 85520809984 503316480 1010000000\ncompute_processes = 4321:1000000000\n" +
        lines);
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

  void expect_all_timed(const Summary& summary) const {
    EXPECT_EQ(summary.count, steps);
    EXPECT_EQ(taken, steps);
  }

  std::optional<Tracker> tracker;
  CUstream unseen = nullptr;
  std::size_t taken = 0;
  const std::function<void()> launch_unseen = [this] { enqueue(0.95 * kernel_seconds, unseen); };
  const std::function<void()> launch_seen = [] { enqueue(0.95 * kernel_seconds); };
};

TEST_F(UnseenWork, ItGivesAReasonAndNoFigureUntilTheStreamIsAdded) {
  start("nvmlDeviceGetUtilizationRates = 0 0\n[at 0.7]\nnvmlDeviceGetUtilizationRates = 95 40");
  const Summary summary = run(launch_unseen, [] {}, {.flops = 1, .items = 8});
  EXPECT_EQ(std::tuple(summary.count, summary.untimed, taken), std::tuple(0UL, steps, 0UL));
  EXPECT_TRUE(contains(summary.items_per_second.missing().detail, "add_stream"));
  tracker->add_stream(unseen);
  EXPECT_NEAR(run(launch_unseen).seconds, steps * 0.95 * kernel_seconds, 1e-2);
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
  expect_all_timed(run([] {}, [] { enqueue(1.01 * kernel_seconds); }));
}

TEST_F(UnseenWork, WorkInAnotherRegionThatWaitsIsNone) {
  start();
  expect_all_timed(run([] {}, [&] { spend(*tracker, "waiting", kernel_seconds); }));
}

TEST_F(UnseenWork, OneLongEvaluationIsNone) {
  start();
  for (int step = 0; step < 10; ++step) {
    tracker->region("step").end();
    pause_for(step == 5 ? 60 : 0.001);
  }
  EXPECT_EQ(tracker->summary("step").count, 10U);
  pause_for(1);
  EXPECT_EQ(tracker->take("step").size(), 10U);
}

TEST_F(UnseenWork, AProgramThatHasAddedTheDefaultStreamHasNone) {
  start();
  tracker->add_stream(nullptr);
  expect_all_timed(run([] {}, launch_seen));
}

TEST_F(UnseenWork, AnotherProcessIsNone) {
  start("compute_processes = 4321:1000000000 4322:10000000");
  expect_all_timed(run([] {}));
}

TEST_F(UnseenWork, AProcessThatIsNotListedIsNone) {
  start("memory = 85520809984 503316480 2000000000");
  expect_all_timed(run([] {}));
}

TEST_F(UnseenWork, AReadingThatLagsIsNone) {
  start("[at 1]\nnvmlDeviceGetUtilizationRates = 0 0");
  expect_all_timed(run([] {}));
}

}  // namespace gpufacts::unseen_work_test
