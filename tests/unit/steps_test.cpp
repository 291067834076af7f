// The search for the step and its phases, the windows, and the bounds on a long trace.
#include <random>

#include "profile/phases.hpp"
#include "profile/sliced.hpp"
#include "profile/time_tally.hpp"
#include "profile/windows.hpp"
#include "unit/support.hpp"

namespace gpufacts::steps_test {
using namespace profile;

constexpr std::uint32_t optimizer_kernel = 99;
constexpr double kernel_seconds = 0.001;

class Program {
 public:
  void launch(const std::vector<std::uint32_t>& kernels, int times = 1, double pause = 0) {
    for (int turn = 0; turn < times; ++turn) {
      for (const std::uint32_t kernel : kernels) {
        finder_.add({.time = now_,
                     .queue_seconds = Launch::untimed,
                     .seconds = 1e-3F,
                     .symbol = static_cast<std::uint16_t>(kernel),
                     .is_optimizer = kernel == optimizer_kernel});
        finder_.limit_to(20'000);
        now_ += kernel_seconds;
      }
      now_ += pause;
    }
  }

  Marks marks() {
    finder_.finish();
    const StepSeries* series = finder_.series_in(span());
    return series != nullptr ? steady_marks(*series, 0) : Marks();
  }
  [[nodiscard]] TimeSpan span() const { return {0, now_}; }

 private:
  StepFinder finder_;
  double now_ = 0;
};

/// Each micro-batch runs 10 layers forwards and backwards, in 50 kernels.
std::vector<std::uint32_t> training(int micro_batches) {
  std::vector<std::uint32_t> kernels;
  for (int batch = 0; batch < micro_batches; ++batch) {
    for (int layer = 0; layer < 10; ++layer) kernels.insert(kernels.end(), {1, 2});
    for (int layer = 0; layer < 10; ++layer) kernels.insert(kernels.end(), {3, 4, 5});
  }
  kernels.insert(kernels.end(), {optimizer_kernel, optimizer_kernel});
  return kernels;
}

TEST(Steps, TheOptimiserMarksTheStepUnderAccumulation) {
  for (const int micro_batches : {1, 4, 32}) {
    Program program;
    program.launch(training(micro_batches), 40);
    EXPECT_NEAR(step_between(program.marks()).value().seconds, (50 * micro_batches + 2) * kernel_seconds, 1e-9);
  }
}

TEST(Steps, TheMeanHasAllStallsAndTheMedianNone) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 50; ++trial) {
    const int cycle = std::uniform_int_distribution(4, 20)(random);
    const int evaluation = std::uniform_int_distribution(5, 40)(random);
    Program program;
    program.launch(training(1), std::uniform_int_distribution(1, cycle)(random));
    for (int turn = std::uniform_int_distribution(4, 9)(random); turn > 0; --turn) {
      program.launch({1, 2, 7, 8}, 5 * evaluation);
      program.launch(training(1), cycle);
    }
    const Step step = step_between(program.marks()).value();
    EXPECT_NEAR(step.seconds, 0.052 + 0.02 * evaluation / cycle, 1e-9) << cycle << " " << evaluation;
    EXPECT_NEAR(*step.median_seconds, 0.052, 1e-9);
  }
}

TEST(Steps, RandomLaunchesHaveNone) {
  std::mt19937 random(2);
  for (unsigned trial = 0; trial < 50; ++trial) {
    Program program;
    for (int i = 0; i < 2000; ++i) program.launch({static_cast<std::uint32_t>(random() % (8 + trial))});
    EXPECT_FALSE(step_between(program.marks())) << trial;
  }
}

TEST(Steps, ALongRunIsCountedExactlyInBoundedMemory) {
  Program program;
  program.launch({1, 2, optimizer_kernel}, 200'000);
  const Marks marks = program.marks();
  EXPECT_LE(marks.size(), 16384U);
  EXPECT_GT(step_between(marks).value().count, 199'900);
  EXPECT_NEAR(step_between(marks).value().seconds, 0.003, 1e-9);
}

TEST(Phases, ALastingChangeStartsOneAndNoiseDoesNot) {
  std::mt19937 random(3);
  for (const double later_pause : {0.0, 0.3}) {
    Program program;
    for (int step = 0; step < 200; ++step) program.launch(training(1), 1, random() % 4 == 0 ? 0.1 : 0);
    const double change = program.span().end;
    for (int step = 0; step < 30; ++step) program.launch(training(1), 1, later_pause + (random() % 4 == 0 ? 0.1 : 0));
    const std::vector<TimeSpan> phases = phases_in(program.span(), program.marks());
    ASSERT_EQ(phases.size(), later_pause > 0 ? 2U : 1U);
    if (later_pause > 0) {
      EXPECT_NEAR(phases[1].start, change, 0.3);
    }
  }
}

TEST(Steps, WeeksOfSlowStepsAreAllCounted) {
  Program program;
  program.launch({1, 2, optimizer_kernel}, 600'000, 2.5);
  EXPECT_GT(step_between(program.marks()).value().count, 599'000);
}

TEST(Phases, ASlowPartInTheMiddleIsOne) {
  Program program;
  program.launch(training(1), 150);
  program.launch(training(1), 10, 0.3);
  program.launch(training(1), 150);
  EXPECT_EQ(phases_in(program.span(), program.marks()).size(), 3U);
}

TEST(Phases, StepsThatGainKernelsAreStillSteps) {
  Program program;
  program.launch(training(1), 100);
  program.launch(training(3), 100);
  EXPECT_EQ(phases_in(program.span(), program.marks()).size(), 2U);
}

TEST(Phases, ALongEvaluationIsOne) {
  Program program;
  program.launch(training(1), 200);
  program.launch({1, 2, 7}, 1500);
  program.launch(training(1), 200);
  const std::vector<TimeSpan> phases = phases_in(program.span(), program.marks());
  ASSERT_EQ(phases.size(), 3U);
  EXPECT_NEAR(phases[1].seconds(), 4.5, 0.1);
}

/// The seconds in each mode, for a program that makes so many calls a second at each time.
std::array<double, 3> modes_over(double seconds, const std::function<double(double)>& rate, bool lacks_labels = false,
                                 double from = 0) {
  Windows windows(true);
  std::array<double, 3> modes{};
  double timed = 0;
  for (int tick = 0; tick < 10 * seconds; ++tick) {
    const double time = tick / 10.0;
    if (time >= from) modes.at(static_cast<std::size_t>(windows.mode())) += 0.1;
    if (windows.mode() != protocol::Mode::counting) timed += 0.1;
    windows.advance({.time = time,
                     .calls = rate(time) / 10,
                     .outlook = {.lacks_labels = lacks_labels, .period = 100},
                     .timed_seconds = timed,
                     .busy = 1});
  }
  return modes;
}

TEST(Windows, GrowRarer) {
  const auto steady = [](double) { return 10'000.0; };
  EXPECT_GT(modes_over(60, steady)[0], 55);
  EXPECT_GT(modes_over(3600, steady)[0], 3585);
}

TEST(Windows, OpenWhenThePaceChanges) {
  EXPECT_EQ(modes_over(
                55, [](double) { return 10'000.0; }, false, 50)[1],
            0);
  EXPECT_GT(modes_over(
                55, [](double time) { return time < 50 ? 10'000.0 : 3000.0; }, false, 50)[1],
            0.5);
}

TEST(Windows, LabellingThatNeverSucceedsStaysWithinItsBudget) {
  EXPECT_LT(modes_over(
                600, [](double) { return 50'000.0; }, true)[2],
            6);
}

TEST(Tally, ThinningKeepsTheSumsAndTheStartExact) {
  Sliced<TimeTally> sliced;
  for (int slice = 0; slice < 100'000; ++slice) {
    sliced.at(slice / 8.0).exact.traced += 1;
    if (slice % 1000 == 0) sliced.limit_to(4000);
  }
  EXPECT_LT(sliced.entry_count(), 7000U);
  EXPECT_EQ(sliced.within({0, 1e6}).exact.traced, 100'000);
  EXPECT_EQ(sliced.within({0, 5}).exact.traced, 40);
}

}  // namespace gpufacts::steps_test
