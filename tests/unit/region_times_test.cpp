// Where a region lies, given what its streams showed at its edges.
#include "track/region_times.hpp"

#include <gtest/gtest.h>

#include "base/text.hpp"

namespace gpufacts::region_times_test {
using track::StreamEdges;

track::StreamEdge idle_at(double time) { return {.time = time}; }
track::StreamEdge busy_until(double time, CUstream_st* stream = nullptr) {
  return {.stream = stream, .was_busy = true, .time = time};
}

class RegionTimesTest : public testing::Test {
 protected:
  using Span = std::pair<double, double>;

  Reading<Span> span_of(Span on_host, const StreamEdges& starts, const StreamEdges& ends, double flops = 0) {
    track::EndedRegion region{account, on_host.first, on_host.second, {.flops = flops}};
    region.has_slept = sleeps;
    return times.of(region, starts, ends, track::Peak{.rated = 1e12, .highest = 1e12}).map([](const auto& timed) {
      return Span(timed.start, timed.end);
    });
  }

  track::RegionTimes times{Timing::automatic};
  std::size_t account = 1;
  bool sleeps = false;
};

TEST_F(RegionTimesTest, QueuedWorkLiesWhereItsStreamRanIt) {
  EXPECT_EQ(span_of({0, 1}, {idle_at(0)}, {busy_until(26)}), Span(0, 26));
  EXPECT_EQ(span_of({1, 2}, {busy_until(26)}, {busy_until(78)}), Span(26, 78));
}

TEST_F(RegionTimesTest, LoadingDataGetsItsTimeWhateverTheGpuIsDoing) {
  EXPECT_EQ(span_of({1, 31}, {idle_at(1)}, {idle_at(31)}), Span(1, 31));
  EXPECT_EQ(span_of({1, 31}, {busy_until(26)}, {idle_at(31)}), Span(1, 31));
  EXPECT_EQ(span_of({1, 31}, {busy_until(99)}, {busy_until(99 + 1.2e-6)}), Span(1, 31));
  EXPECT_EQ(span_of({1, 31}, {busy_until(99)}, {busy_until(99 + 2.5e-6)}), Span(1, 31));
}

TEST_F(RegionTimesTest, AStepThatWaitsIsNotChargedForTheStepsBeforeIt) {
  EXPECT_EQ(span_of({0, 1}, {idle_at(0)}, {busy_until(26)}), Span(0, 26));
  EXPECT_EQ(span_of({1, 52}, {busy_until(26)}, {idle_at(52)}), Span(26, 52));
  account = 2;
  EXPECT_EQ(span_of({1, 52}, {busy_until(26)}, {idle_at(52)}, 1e12), Span(26, 52));
}

TEST_F(RegionTimesTest, ANameThatIsKnownToLaunchIsNotChargedForOtherNames) {
  EXPECT_EQ(span_of({0, 1}, {idle_at(0)}, {busy_until(26)}), Span(0, 26));
  EXPECT_EQ(span_of({2, 66}, {busy_until(40)}, {idle_at(66)}), Span(40, 66));
}

TEST_F(RegionTimesTest, AStepThatSleepsInItsWaitIsNotChargedForTheStepsBeforeIt) {
  sleeps = true;
  EXPECT_EQ(span_of({0, 1}, {busy_until(10)}, {busy_until(36)}), Span(10, 36));
  EXPECT_EQ(span_of({1, 62}, {busy_until(36)}, {idle_at(62)}), Span(36, 62));
}

TEST_F(RegionTimesTest, ALoaderThatEndsWithACopyKeepsItsTime) {
  EXPECT_EQ(span_of({0, 0.1}, {busy_until(20)}, {busy_until(21)}), Span(20, 21));
  sleeps = true;
  EXPECT_EQ(span_of({1, 31}, {busy_until(26)}, {busy_until(32)}), Span(1, 32));
  EXPECT_EQ(span_of({40, 70}, {busy_until(120)}, {busy_until(121)}), Span(40, 70));
  EXPECT_EQ(span_of({71, 101}, {busy_until(220)}, {busy_until(221)}), Span(71, 101));
  EXPECT_EQ(span_of({200, 230}, {busy_until(221)}, {idle_at(230)}), Span(200, 230));
}

TEST_F(RegionTimesTest, ALongBlockThatIsNoLoaderKeepsItsStreamsTime) {
  // An optimiser that spins until the gradients are there, and then launches.
  EXPECT_EQ(span_of({0, 33}, {busy_until(33)}, {busy_until(34)}), Span(33, 34));
  // A backward pass, which sleeps while another thread launches for it.
  sleeps = true;
  EXPECT_EQ(span_of({40, 50}, {busy_until(60)}, {busy_until(93)}), Span(60, 93));
  EXPECT_EQ(span_of({100, 130}, {busy_until(150)}, {busy_until(151)}, 1e9), Span(150, 151));
}

TEST_F(RegionTimesTest, TimingOnTheGpuAloneNeverTakesTheHostsTime) {
  times = track::RegionTimes(Timing::gpu);
  EXPECT_EQ(span_of({1, 31}, {busy_until(26)}, {idle_at(31)}), Span(26, 31));
}

TEST_F(RegionTimesTest, TheStreamWhoseWorkTookLongestCounts) {
  CUstream_st* const side = reinterpret_cast<CUstream_st*>(this);
  EXPECT_EQ(span_of({0, 1}, {idle_at(0)}, {idle_at(1), busy_until(26, side)}), Span(0, 26));
  EXPECT_EQ(span_of({1, 2}, {idle_at(1), busy_until(26, side)}, {idle_at(2), busy_until(52, side)}), Span(26, 52));
  EXPECT_EQ(span_of({2, 9}, {idle_at(2), busy_until(52, side)}, {idle_at(9), busy_until(52, side)}), Span(2, 9));
  EXPECT_EQ(span_of({60, 61}, {idle_at(60)}, {busy_until(70), busy_until(99, side)}), Span(60, 99));
  // The side stream has only waited for the work before the region.
  EXPECT_EQ(span_of({61, 62}, {busy_until(100)}, {busy_until(110), busy_until(101, side)}), Span(100, 110));
}

TEST_F(RegionTimesTest, FlopsThatItsStreamCannotHaveDoneRanElsewhere) {
  EXPECT_TRUE(contains(span_of({0, 1}, {idle_at(0)}, {idle_at(1)}, 17e12).missing().detail, "pass the stream"));
  EXPECT_EQ(span_of({0, 26}, {idle_at(0)}, {idle_at(26)}, 17e12), Span(0, 26));
}

TEST_F(RegionTimesTest, AStreamAtAnOldAddressDoesNotWaitForTheOldWork) {
  CUstream_st* const address = reinterpret_cast<CUstream_st*>(this);
  const auto busy = [&](std::uint64_t number, double time) {
    return track::StreamEdge{.stream = address, .number = number, .was_busy = true, .time = time};
  };
  const auto timed = track::RegionTimes(Timing::automatic)
                         .of({1, 0, 1}, {idle_at(0), busy(1, 30)}, {idle_at(1), busy(1, 30), busy(2, 40)}, {});
  EXPECT_EQ(timed->seconds(), 40);
}

}  // namespace gpufacts::region_times_test
