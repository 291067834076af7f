// A tracker must never hurt the program that it lives in.
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "standin/sleeping_threads.hpp"
#include "track/sampler.hpp"
#include "unit/tracker_support.hpp"

namespace gpufacts::tracker_host_test {

const std::string healthy = "include h100\npower = 300";
// Nothing but a sampler asks for these.
const std::string hung_sampler = healthy + "\nnvmlDeviceGetSamples = hang";

void hang_the_sampler() {
  standin::play(hung_sampler);
  ASSERT_TRUE(eventually([] { return standin::calls("nvmlDeviceGetSamples") > 0; }));
}

TEST(TrackerHost, TrackersShareOneThreadForEachGpuWhichEndsWithTheLast) {
  simulate("include dual-socket");
  std::optional<Tracker> first(std::in_place, 0);
  {
    Tracker second(0, quick);
    EXPECT_EQ(sampler_threads().size(), 1U);
    const Tracker third(2);
    EXPECT_EQ(sampler_threads().size(), 2U);
    first.reset();
    EXPECT_TRUE(update_over(second, 0.1).energy);
  }
  EXPECT_TRUE(eventually([] { return sampler_threads().empty(); }));
  EXPECT_EQ(standin::calls("nvmlGpmSampleFree"), standin::calls("nvmlGpmSampleAlloc"));
  EXPECT_EQ(standin::calls("nvmlShutdown"), 0);
  Tracker later(0, quick);
  EXPECT_NEAR(*update_over(later, 0.1).power_mean, 91.471, 1e-3);
}

TEST(TrackerHost, ItTakesNoSignalPrintsNothingAndLeavesCudaAlone) {
  play(healthy);
  const auto handlers = [] {
    std::vector<sighandler_t> all;
    for (int number = 1; number < SIGSYS; ++number) {
      struct sigaction action {};
      sigaction(number, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  const auto blocked_in = [](const std::string& task) {
    const std::string status = contents_of(task + "/status");
    return std::stoull(status.substr(status.find("SigBlk:") + 7), nullptr, 16);
  };
  if (!contains(contents_of("/proc/thread-self/status"), "SigBlk:")) GTEST_SKIP() << "/proc shows no signal masks";
  const auto handlers_before = handlers();
  const auto blocked_before = blocked_in("/proc/thread-self");
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  Tracker tracker(quick);
  spend(tracker, "step", 0.01, {1e12});
  tracker.summary("step");
  EXPECT_EQ(testing::internal::GetCapturedStderr() + testing::internal::GetCapturedStdout(), "");
  EXPECT_EQ(handlers(), handlers_before);
  EXPECT_EQ(blocked_in("/proc/thread-self"), blocked_before);
  for (const int number : {SIGINT, SIGTERM, SIGCHLD, SIGUSR1, SIGALRM}) {
    EXPECT_EQ(blocked_in(sampler_threads().at(0)) >> (number - 1) & 1U, 1U) << number;
  }
  EXPECT_EQ(standin::calls("cuInit") + standin::calls("cuDevicePrimaryCtxRetain"), 0);
}

TEST(TrackerHost, TheCallersThreadCallsTheDriverOnlyToTimeRegions) {
  simulate(healthy);
  Tracker tracker({.interval_seconds = quick.interval_seconds, .timing = Timing::host});
  const int before = standin::calls_on_this_thread();
  EXPECT_TRUE(update_over(tracker, 0.1).energy);
  EXPECT_TRUE(tracker.name() && tracker.reserved_memory());
  std::ignore = tracker.pin_calling_thread();
  EXPECT_EQ(standin::calls_on_this_thread(), before);
}

TEST(TrackerHost, ALostGpuKeepsItsTotalsAndGivesTheReason) {
  simulate(healthy);
  Tracker tracker(quick);
  Region across = tracker.region("across");
  const double joules = update_over(tracker, 0.2).total.energy->joules;
  standin::play(healthy + "\nnvmlDevice* = error 15\nnvmlGpmSampleGet = error 15");
  spend(tracker, "before", 0.2);
  const Update update = update_over(tracker, 0.2);
  across.end();
  for (const auto& reading : {update.power_mean, update.sm_clock, update.gpu_utilization, update.sm_activity,
                              update.pcie_rx, update.memory_free, update.throttled_seconds}) {
    EXPECT_EQ(reading, Reason::gpu_lost);
  }
  EXPECT_GE(update.total.energy->joules, joules);
  EXPECT_GT(update.total.energy->unmeasured_seconds, 0.2);
  EXPECT_TRUE(tracker.name());
  const Summary summary = tracker.summary("across");
  EXPECT_NEAR(*summary.power_mean, 300, 1e-3);
  EXPECT_GT(summary.energy->unmeasured_seconds, 0.2);
  spend(tracker, "after", 0.01);
  EXPECT_TRUE(tracker.summary("after").energy.is(Reason::gpu_lost));
}

TEST(TrackerHost, AHungDriverStopsNoCallAndTheTrackerRecovers) {
  simulate(healthy);
  Tracker tracker({.interval_seconds = 0.11, .timeout_seconds = 3600});
  update_over(tracker, 0.1);
  standin::play(healthy + "\nnvmlDevice* = hang");
  const Update stale = update_where(tracker, [](const Update& update) { return !update.sm_clock; });
  EXPECT_TRUE(stale.sm_clock.is(Reason::timed_out));
  EXPECT_TRUE(tracker.update().energy.is(Reason::timed_out));
  EXPECT_TRUE(stale.total.energy);
  spend(tracker, "step", 0.01, {1e12});
  const Summary step = tracker.summary("step");
  EXPECT_EQ(step.count, 1U);
  EXPECT_TRUE(step.energy.is(Reason::timed_out));
  EXPECT_TRUE(step.mfu.is(Reason::timed_out));
  EXPECT_LT(standin::seconds(), track::hang_seconds + 1);

  standin::play(healthy);
  update_where(tracker, [](const Update& update) { return update.sm_clock.has_value(); });
  EXPECT_NEAR(*update_over(tracker, 0.1).power_mean, 300, 1e-3);
}

TEST(TrackerHost, AHungSamplerHoldsUpNoDestructorAndGetsNoTwin) {
  simulate(healthy);
  std::optional<Tracker> first(std::in_place, TrackerOptions{.interval_seconds = 0.11, .timeout_seconds = 3600});
  update_over(*first, 0.1);
  hang_the_sampler();
  first.reset();

  const double began = standin::seconds();
  EXPECT_LT(began, 1);
  Tracker second({.timeout_seconds = 1});
  EXPECT_EQ(sampler_threads().size(), 1U);
  EXPECT_FALSE(second.update().total.energy);
  // What was sampled before it began is none of its total.
  const double hung_for = standin::seconds() - began;
  standin::play(healthy);
  const Update update = update_where(second, [](const Update& any) { return any.total.energy.has_value(); });
  EXPECT_LT(update.total.seconds, standin::seconds() + hung_for / 2);
}

TEST(TrackerHost, ASamplerThatStartsAgainShowsNoSampleOfItsLastLife) {
  simulate(healthy);
  std::optional<track::Subscription> first(std::in_place, GpuId{}, track::Needs{.fields = {"activity.sm"}});
  ASSERT_TRUE(first->fresh(deadline_in(30)));
  standin::play(healthy + "\nnvmlGpmSampleFree = hang");
  first.reset();
  ASSERT_TRUE(eventually([] { return standin::calls("nvmlGpmSampleFree") > 0; }));
  // Sums begin from zero again, so a difference to that sample would be negative.
  const track::Subscription second({}, {});
  EXPECT_EQ(second.latest(), nullptr);
  standin::play(healthy);
  EXPECT_TRUE(second.fresh(deadline_in(30)));
}

TEST(TrackerHost, AForkedChildStartsAfreshAndTheParentGoesOn) {
#ifdef UNDER_TSAN
  GTEST_SKIP() << "TSan cannot start threads in the child of a process that had some";
#endif
  play(healthy);
  // ASan's allocator may be locked by a thread that is awake, so this sampler mostly sleeps.
  std::optional<Tracker> used(std::in_place, TrackerOptions{.interval_seconds = 1});
  std::optional<Tracker> unused(std::in_place, TrackerOptions{.interval_seconds = 1});
  spend(*used, "step", 0.01);
  used->summary("step");
  Region open = used->region("step");
  ASSERT_TRUE(eventually(standin::do_all_other_threads_sleep));
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    unused.reset();
    open.end();
    spend(*used, "step", 0.05);
    const Summary step = used->summary("step");
    EXPECT_EQ(step.count, 1U);
    EXPECT_NEAR(step.power_mean.value_or(0), 300, 1e-3);
    used.reset();
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  open.end();
  EXPECT_EQ(used->summary("step").count, 2U);
  EXPECT_NEAR(*used->summary("step").power_mean, 300, 1e-3);
}

TEST(TrackerHost, AHungSamplerHoldsUpNoFork) {
  play(healthy);
  const Tracker tracker(quick);
  hang_the_sampler();
  const pid_t child = fork();
  if (child == 0) _exit(7);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), 7);
}

TEST(TrackerRegions, NestOverlapMoveAndOutliveTheirTracker) {
  simulate(healthy);
  std::optional<Tracker> tracker(std::in_place);
  Region outer = tracker->region("outer");
  spend(*tracker, "inner", 0.02);
  Region moving = tracker->region("overlap");
  outer.end();
  outer.end();
  Region moved = std::move(moving);
  EXPECT_EQ(tracker->summary("overlap").count, 0U);
  moved = tracker->region("last");
  for (const char* name : {"outer", "inner", "overlap"}) {
    const Summary summary = tracker->summary(name);
    EXPECT_EQ(summary.count, 1U) << name;
    EXPECT_NEAR(summary.energy->joules, 300 * summary.seconds, 1e-3) << name;
    EXPECT_TRUE(summary.energy_spread.is(Reason::no_data)) << name;
  }
  EXPECT_GT(tracker->summary("outer").seconds, tracker->summary("inner").seconds);
  EXPECT_TRUE(tracker->summary("never").energy.is(Reason::no_data));
  tracker.reset();
}

TEST(TrackerRegions, TheHookRunsBeforeEachEdgeAndMayThrow) {
  simulate(healthy);
  std::vector<double> returned_at;
  bool fails = false;
  Tracker tracker({.synchronize = [&] {
    if (fails) throw Error(ErrorCode::failed, "a kernel failed");
    pause_for(0.05);
    returned_at.push_back(standin::seconds());
  }});
  tracker.region("step").end();
  const double ended = standin::seconds();
  ASSERT_EQ(returned_at.size(), 2U);
  // Waiting for earlier kernels is no part of the region, and waiting for its own is.
  EXPECT_GE(tracker.summary("step").seconds, 0.05);
  EXPECT_LE(tracker.summary("step").seconds, ended - returned_at[0]);

  Region region = tracker.region("step");
  fails = true;
  region.end();
  EXPECT_TRUE(fails_with(ErrorCode::failed, "a kernel failed", [&] { tracker.region("step").end(); }));
  EXPECT_EQ(tracker.summary("step").count, 1U);
}

TEST(TrackerRegions, ManyThreadsShareATrackerWhileOthersComeAndGo) {
  play(healthy);
  Tracker tracker(quick);
  std::atomic<double> covered = 0;
  {
    std::vector<std::jthread> threads;
    for (int number = 0; number < 4; ++number) {
      threads.emplace_back([&, own = std::to_string(number)] {
        for (int step = 1; step <= 2000; ++step) {
          const Region shared = tracker.region("shared");
          tracker.region(own).end();
          if (step % 400 != 0) continue;
          EXPECT_EQ(tracker.summary(own).count, static_cast<unsigned>(step));
          const Update update = tracker.update();
          covered += update.end - update.start;
          EXPECT_TRUE(Tracker(0).update().sm_clock);
        }
      });
    }
  }
  const Summary shared = tracker.summary("shared");
  EXPECT_EQ(shared.count, 8000U);
  EXPECT_NEAR(shared.energy->joules, 300 * shared.seconds, 1e-3 * shared.seconds);
  // Each interval of time went to exactly one update.
  EXPECT_NEAR(covered, tracker.update().start, 1e-6);
}

TEST(TrackerRegions, MillionsDoNotGrowMemoryEvenWhileTheDriverHangs) {
#ifdef UNDER_A_SANITIZER
  GTEST_SKIP() << "a sanitizer's heap is not counted";
#endif
  play(healthy);
  Tracker tracker(quick);
  hang_the_sampler();
  const auto heap = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const std::size_t before = heap();
  for (int step = 0; step < 3'000'000; ++step) tracker.region("step").end();
  EXPECT_LT(heap(), before + 1'000'000);
}

}  // namespace gpufacts::tracker_host_test
