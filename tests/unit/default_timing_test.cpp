// A tracker without options, on the stand-in's streams.
#include <future>

#include "base/format.hpp"
#include "unit/cuda_support.hpp"

namespace gpufacts::default_timing_test {
using namespace cuda_program;

// Far longer than the host takes for a few calls, also on a busy machine.
constexpr double kernel_seconds = 2;

TEST(DefaultTiming, ARegionHoldsItsKernelsUnlessTheTrackerSynchronises) {
  play("include h100\ngpu_clock = 1");
  make_context();
  Tracker tracker;
  Tracker synchronizing{{.synchronize = [] {}}};
  {
    const Region on_host = synchronizing.region("step");
    const Region region = tracker.region("step", {.flops = 1e15});
    enqueue(kernel_seconds);
  }
  EXPECT_LT(synchronizing.summary("step").seconds, kernel_seconds);
  EXPECT_GT(tracker.summary("step").seconds, 0.999 * kernel_seconds);
  EXPECT_LT(*tracker.summary("step").mfu, 51);
  EXPECT_EQ(standin::calls("cuEventSynchronize") + standin::calls("cuCtxSynchronize"), 0);
}

TEST(DefaultTiming, AnUnseenStreamGivesAReasonUntilItIsAdded) {
  play("include h100\ngpu_clock = 1\ncuCtxRecordEvent = absent");
  make_context();
  CUstream stream = make_stream();
  Tracker tracker{0, quick};
  const auto step = [&] {
    const Region region = tracker.region("step", {.flops = 1.9e15}, nullptr);
    enqueue(kernel_seconds, stream);
  };
  step();
  const Summary unseen = tracker.summary("step");
  EXPECT_EQ(std::pair(unseen.count, unseen.untimed), std::pair(0UL, 1UL));
  EXPECT_TRUE(unseen.mfu.is(Reason::implausible));
  tracker.add_stream(stream);
  step();
  EXPECT_GT(tracker.summary("step").seconds, 0.999 * kernel_seconds);
}

TEST(DefaultTiming, ARemovedStreamCountsOnlyForTheRegionsThatWereOpen) {
  simulate("include h100\ngpu_clock = 1\ncuCtxRecordEvent = absent");
  make_context();
  Tracker tracker;
  const auto launch_on_a_passing_stream = [&](double seconds) {
    CUstream stream = make_stream();
    tracker.add_stream(stream);
    enqueue(seconds, stream);
    tracker.remove_stream(stream);
    CALL_CUDA(cuStreamDestroy_v2, stream);
  };
  {
    const Region region = tracker.region("step");
    launch_on_a_passing_stream(5);
  }
  spend(tracker, "after", 1);
  {
    const Region region = tracker.region("longer than its work");
    launch_on_a_passing_stream(1);
    pause_for(2);
  }
  EXPECT_NEAR(tracker.summary("step").seconds, 5, 1e-3);
  EXPECT_NEAR(tracker.summary("after").seconds, 1, 1e-3);
  EXPECT_NEAR(tracker.summary("longer than its work").seconds, 2, 1e-3);
}

TEST(DefaultTiming, AmongManyIdleStreamsEachRegionGetsItsOwnWorkOrAReason) {
  simulate("include h100\ngpu_clock = 1\ncuCtxRecordEvent = absent");
  make_context();
  Tracker tracker;
  std::vector<CUstream> idle(64);
  for (CUstream& stream : idle) tracker.add_spare_stream(stream = make_stream());
  for (int region = 0; region < 400; ++region) tracker.region("empty").end();
  const auto launch = [&](std::string_view name, CUstream stream) {
    const Region region = tracker.region(name);
    enqueue(2, stream);
  };
  launch("on a dormant stream", idle[0]);
  CUstream fresh = make_stream();
  tracker.add_stream(fresh);
  enqueue(5, fresh);
  spend(tracker, "beside earlier work", 1e-3);
  launch("on a fresh stream", fresh);
  EXPECT_EQ(tracker.summary("on a dormant stream").untimed, 1U);
  EXPECT_NEAR(tracker.summary("beside earlier work").seconds, 1e-3, 1e-4);
  EXPECT_NEAR(tracker.summary("on a fresh stream").seconds, 2, 1e-3);
}

TEST(DefaultTiming, ADormantStreamIsFoundWhicheverRegionOfAStepUsesIt) {
  simulate("include h100\ngpu_clock = 1");
  make_context();
  Tracker tracker;
  std::vector<CUstream> pool(128);
  for (CUstream& stream : pool) tracker.add_spare_stream(stream = make_stream());
  tracker.add_stream(nullptr);
  for (int region = 0; region < 400; ++region) tracker.region("empty").end();
  for (int step = 0; step < 500; ++step) {
    if (step == 490) tracker.reset("second");
    tracker.region("first").end();
    {
      const Region region = tracker.region("second");
      enqueue(0.01, pool[0]);
    }
    pause_for(0.011);
  }
  EXPECT_NEAR(tracker.summary("second").seconds, 0.1, 0.01);
}

TEST(DefaultTiming, AnAddedStreamCountsHoweverLongItWasIdle) {
  simulate("include h100\ngpu_clock = 1");
  make_context();
  Tracker tracker;
  std::vector<CUstream> streams(64);
  for (CUstream& stream : streams) tracker.add_stream(stream = make_stream());
  tracker.add_stream(nullptr);
  for (int region = 0; region < 400; ++region) tracker.region("empty").end();
  {
    const Region region = tracker.region("step");
    enqueue(2, streams.back());
  }
  EXPECT_NEAR(tracker.summary("step").seconds, 2, 1e-3);
}

TEST(DefaultTiming, ARegionThatBeginsInAPauseGetsNoEarlierWork) {
  simulate("include h100\ngpu_clock = 1\ncuCtxRecordEvent = absent");
  make_context();
  CUstream stream = make_stream();
  Tracker tracker;
  tracker.add_stream(stream);
  enqueue(5, stream);
  pause_added_streams();
  {
    const Region region = tracker.region("loading");
    resume_added_streams();
    pause_for(1);
  }
  EXPECT_NEAR(tracker.summary("loading").seconds, 1, 1e-3);
}

// The stand-in dies of a look at a stream that is gone.
TEST(DefaultTiming, StreamsComeAndGoBesideAnotherThreadsRegions) {
  play("include h100\ngpu_clock = 1");
  make_context();
  Tracker tracker{0, quick};
  std::atomic<int> regions = 0;
  std::jthread other([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++regions) tracker.region("beside").end();
  });
  constexpr int least_rounds = 2000;
  for (int round = 0; round < least_rounds || regions < least_rounds; ++round) {
    CUstream stream = make_stream();
    tracker.add_stream(stream);
    enqueue(1e-4, stream);
    std::this_thread::yield();
    tracker.remove_stream(stream);
    CALL_CUDA(cuStreamDestroy_v2, stream);
  }
  other = {};
  const Summary summary = tracker.summary("beside");
  EXPECT_EQ(summary.count + summary.untimed, static_cast<std::size_t>(regions));
}

class TimingOfOneThread : public testing::Test {
#ifdef UNDER_TSAN
  void SetUp() override { GTEST_SKIP() << "TSan has a thread of its own"; }
#endif
};

TEST_F(TimingOfOneThread, TheProgramNeedNotTellItsStreams) {
  simulate("include h100\ngpu_clock = 1");
  make_context();
  Tracker tracker;
  for (const unsigned flags : {CU_STREAM_DEFAULT, CU_STREAM_NON_BLOCKING}) {
    CUstream stream = make_stream(flags);
    for (const double seconds : {2, 3}) {
      const Region region = tracker.region("step");
      enqueue(seconds, stream);
    }
    spend(tracker, "loading", 1);
    const std::vector<Measurement> each = measured(tracker, "step");
    ASSERT_EQ(each.size(), 2U);
    EXPECT_NEAR(each[0].seconds, 2, 1e-3);
    EXPECT_NEAR(each[1].seconds, 3, 1e-3);
  }
  EXPECT_NEAR(tracker.summary("loading").seconds, 2, 1e-3);
}

TEST(DefaultTiming, BlockingStreamsAreNotMadeToWaitForEachOther) {
  play("include h100\ngpu_clock = 1");
  make_context();
  CUstream slow = make_stream(CU_STREAM_DEFAULT);
  CUstream fast = make_stream(CU_STREAM_DEFAULT);
  Tracker tracker{0, quick};
  {
    const Region region = tracker.region("step");
    enqueue(3600, slow);
  }
  enqueue(1e-3, fast);
  EXPECT_TRUE(eventually([&] { return CALL_CUDA(cuStreamQuery, fast) == CUDA_SUCCESS; }));
}

TEST_F(TimingOfOneThread, ACaptureOnAnUnknownStreamIsNotSpoilt) {
  play("include h100\ngpu_clock = 1");
  make_context();
  CUstream stream = make_stream();
  Tracker tracker{0, quick};
  Region begun_before = tracker.region("before");
  ASSERT_GT(standin::calls("cuCtxRecordEvent"), 0);
  CALL_CUDA(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  begun_before.end();
  tracker.region("inside").end();
  EXPECT_EQ(CALL_CUDA(cuStreamEndCapture, stream, nullptr), CUDA_SUCCESS);
}

TEST_F(TimingOfOneThread, TheWholeContextIsLeftAloneWhileAnotherThreadCouldBeginACapture) {
  play("include h100\ngpu_clock = 1");
  make_context();
  Tracker tracker{0, quick};
  const auto looks_of_a_region = [&] {
    const auto before = standin::calls("cuCtxRecordEvent");
    tracker.region("step").end();
    return standin::calls("cuCtxRecordEvent") - before;
  };
  ASSERT_GT(looks_of_a_region(), 0);
  std::promise<void> end;
  std::jthread other([ended = end.get_future()] { ended.wait(); });
  EXPECT_EQ(looks_of_a_region(), 0);
  end.set_value();
  EXPECT_TRUE(eventually([&] { return looks_of_a_region() > 0; }));
}

TEST(DefaultTiming, ALoadersThreadDoesNotGetTheKernelsOfAnother) {
  simulate("include h100\ngpu_clock = 1");
  make_context();
  Tracker tracker;
  std::jthread loader([&] { spend(tracker, "loading", 1); });
  pause_for(0.5);
  enqueue(5);
  loader.join();
  EXPECT_NEAR(tracker.summary("loading").seconds, 1, 1e-3);
}

// The capture begins after the tracker has looked for one, just as each of its calls is made.
TEST(DefaultTiming, ACaptureThatBeginsDuringAnEdgeIsNotSpoilt) {
  for (const std::string call : {"cuStreamQuery", "cuEventRecord", "cuEventQuery"}) {
    simulate(formatted("include h100\ngpu_clock = 1\n{0} = hang\n[at 2]\n{0} = normal", call));
    make_context();
    CUstream stream = make_stream(CU_STREAM_DEFAULT);
    Tracker tracker;
    enqueue(3600);
    std::jthread other(
        [&] { tracker.region("beside", {}, call == "cuEventRecord" ? CU_STREAM_LEGACY : nullptr).end(); });
    pause_for(1);
    CALL_CUDA(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    other.join();
    EXPECT_EQ(CALL_CUDA(cuStreamEndCapture, stream, nullptr), CUDA_SUCCESS) << call;
  }
}

// The stand-in dies of an event in a capture.
TEST(DefaultTiming, APauseWaitsForALookAndRulesOutTheNext) {
  simulate(
      "include h100\ngpu_clock = 1\ncuCtxRecordEvent = absent\n"
      "cuEventRecord = hang\n[at 2]\ncuEventRecord = normal");
  make_context();
  CUstream stream = make_stream();
  Tracker tracker;
  tracker.add_stream(stream);
  std::jthread other([&] { tracker.region("beside").end(); });
  pause_for(1);
  pause_added_streams();
  CALL_CUDA(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  other.join();
  EXPECT_EQ(CALL_CUDA(cuStreamEndCapture, stream, nullptr), CUDA_SUCCESS);

  const auto step = [&](std::string_view name) {
    const Region region = tracker.region(name);
    enqueue(2, stream);
  };
  step("paused");
  resume_added_streams();
  step("resumed");
  EXPECT_EQ(tracker.summary("paused").untimed, 1U);
  EXPECT_NEAR(tracker.summary("resumed").seconds, 2, 1e-3);
}

TEST(DefaultTiming, AnAddedStreamThatIsCapturingIsLeftAlone) {
  play("include h100\ngpu_clock = 1");
  make_context();
  CUstream stream = make_stream();
  Tracker tracker{0, quick};
  tracker.add_stream(stream);
  CALL_CUDA(cuStreamBeginCapture_v2, stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  tracker.region("beside").end();
  EXPECT_EQ(tracker.summary("beside").count, 1U);
  EXPECT_EQ(CALL_CUDA(cuStreamEndCapture, stream, nullptr), CUDA_SUCCESS);
}

TEST(DefaultTiming, AGpuThatCudaHidesIsTimedOnTheHost) {
  play("include h100\ngpu_clock = 1\ngpus = 2\ncuda_order = 0");
  make_context();
  Tracker tracker{1, quick};
  spend(tracker, "step", 0.02);
  EXPECT_GE(tracker.summary("step").seconds, 0.02);
}

TEST(DefaultTiming, AnOldDriverTimesOnlyRegionsThatLeaveNoWork) {
  play("include h100\ngpu_clock = 1\ncuCtxGetId = absent");
  make_context();
  Tracker tracker{0, quick};
  spend(tracker, "waited", 0.02, {.flops = 1e9});
  {
    const Region region = tracker.region("queued");
    enqueue(3600);
  }
  EXPECT_GE(tracker.summary("waited").seconds, 0.02);
  EXPECT_TRUE(tracker.summary("queued").energy.is(Reason::driver_too_old));
}

}  // namespace gpufacts::default_timing_test
