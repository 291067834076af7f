// All that a tracker gives besides energy, and which GPU it means.
#include <sched.h>

#include "base/format.hpp"
#include "nvidia/cuda.hpp"
#include "unit/tracker_support.hpp"

namespace gpufacts::tracker_readings_test {

void initialise_cuda() { ASSERT_EQ(cuda::call(cuda::Init, 0), cuda::success); }

TEST(TrackerBinding, TakesAnIndexAUuidOrCudasNumber) {
  play("include mixed\n[all]\ncuda_context = 0");
  EXPECT_EQ(*Tracker{0}.name(), "NVIDIA GeForce GTX 1050 Ti");
  EXPECT_EQ(Tracker("GPU-0a1b2c3d-0001-4000-8000-00000000a100").index(), 1);
  EXPECT_TRUE(fails_with(ErrorCode::bad_input, "pass an NVML index, a UUID", [] { Tracker(); }));
  EXPECT_TRUE(fails_with(ErrorCode::bad_input, "initialised CUDA", [] { Tracker(CudaDevice{0}); }));
  EXPECT_EQ(standin::calls("cuInit"), 0);

  initialise_cuda();
  EXPECT_EQ(Tracker().index(), 1);
  EXPECT_EQ(Tracker(CudaDevice{1}).index(), 0);
  EXPECT_EQ(Tracker{0}.index(), 0);
  EXPECT_TRUE(fails_with(ErrorCode::no_such_gpu, "count is 2", [] { Tracker(CudaDevice{2}); }));
  EXPECT_EQ(standin::calls("cuDevicePrimaryCtxRetain"), 0);
}

TEST(TrackerBinding, MistakesThrow) {
  play("include gpu-lost");
  EXPECT_TRUE(fails_with(ErrorCode::no_such_gpu, "-1", [] { Tracker(-1); }));
  EXPECT_TRUE(fails_with(ErrorCode::no_such_gpu, "4", [] { Tracker(4); }));
  EXPECT_TRUE(fails_with(ErrorCode::gpu_lost, "GPU 1", [] { Tracker(1); }));
  EXPECT_TRUE(fails_with(ErrorCode::bad_input, "empty", [] { Tracker(""); }));
  EXPECT_TRUE(fails_with(ErrorCode::bad_input, "selects 2", [] { Tracker("0,3"); }));
  for (const double seconds : {0.0, 0.1, 1.1, std::nan("")}) {
    EXPECT_TRUE(fails_with(ErrorCode::bad_input, "interval", [&] { Tracker(0, {.interval_seconds = seconds}); }));
  }
  Tracker tracker(3);
  for (const Work work : {Work{-1}, Work{HUGE_VAL}, Work{1, static_cast<Precision>(99)}}) {
    EXPECT_TRUE(fails_with(ErrorCode::bad_input, "FLOPs", [&] { tracker.region("step", work).end(); }));
  }
}

TEST(TrackerBinding, WithoutADriverItThrowsTheDiagnosis) {
  play("include driver-mismatch");
  EXPECT_TRUE(fails_with(ErrorCode::driver_mismatch, "eboot", [] { Tracker(); }));
  EXPECT_EQ(standin::calls("cuInit"), 0);
}

TEST(TrackerBinding, AMigInstanceHasItsOwnMemoryAndPeak) {
  simulate("include mig-container\n[all]\ncuda_context = 0");
  initialise_cuda();
  Tracker tracker(quick);
  spend(tracker, "step", 0.01, {1e10, Precision::fp32});
  const Summary step = tracker.summary("step");
  EXPECT_NEAR(*step.mfu, 100 * *step.flops_per_second / (16 * 256 * 1980e6), 1e-6);
  const Update update = update_over(tracker, 0.1);
  EXPECT_EQ(update.memory_total, 10468982784.0);
  EXPECT_TRUE(update.gpu_utilization.is(Reason::not_supported));
}

TEST(TrackerReadings, AnUpdateHasEveryFigure) {
  simulate("include h100\ninclude parts/training");
  Tracker tracker(quick);
  const Update update = update_over(tracker, 0.3);
  const std::vector<std::pair<Reading<double>, double>> figures{
      {update.sm_clock, 1755e6},
      {update.sm_clock_max, 1980e6},
      {update.power_mean, 642.5},
      {update.power_limit, 700},
      {update.temperature, 71},
      {update.temperature_slowdown, 89},
      {update.gpu_utilization, 98},
      {update.memory_utilization, 61},
      {update.sm_activity, 96},
      {update.tensor_activity, 70},
      {update.memory_activity, 55},
      {update.pcie_rx, 2e9},
      {update.pcie_tx, 1e8},
      {update.memory_total, 85520809984},
      {update.memory_reserved, 503316480},
      {update.memory_free, 85520809984 - 503316480 - 68719476736},
      {tracker.reserved_memory(), 503316480},
      {update.throttled_seconds, 0},
  };
  for (const auto& [reading, truth] : figures) EXPECT_NEAR(reading.value_or(-1), truth, 1e-6 * truth);
  EXPECT_TRUE(update.fan.is(Reason::not_supported));
  EXPECT_EQ(update.throttle, Throttle::none);
  // GPM cannot measure the time since its last sample until a tenth of a second has passed.
  EXPECT_NEAR(*update.total.pcie_rx_bytes / 2e9, update.total.seconds, 0.11);
}

TEST(TrackerReadings, AnUpdateAnswersByFieldName) {
  simulate("include h100\ninclude parts/training");
  Tracker tracker(quick);
  tracker.add_stream(nullptr);
  Update update = update_over(tracker, 0.4);
  EXPECT_NEAR(*update.number("activity.occupancy"), 40, 1e-6);
  EXPECT_EQ(update.number("activity.sm"), update.sm_activity);
  EXPECT_GT(update.coverage("activity.sm"), 50);
  EXPECT_EQ(update["temperature.gpu"], Value(std::int64_t{71}));
  EXPECT_TRUE(update["temperature.memory"].is(Reason::not_read));
  EXPECT_TRUE(update["activity.graphics"].is(Reason::not_read));

  tracker.add_fields({"temperature.memory", "activity.graphics", "pstate"});
  update = update_over(tracker, 0.4);
  EXPECT_EQ(update.number("temperature.memory"), 39.0);
  EXPECT_NEAR(*update.number("activity.graphics"), 96, 1e-6);
  EXPECT_EQ(update["pstate"], Value("P0"));
  EXPECT_TRUE(fails_with(ErrorCode::bad_input, "activity.sm", [&] { std::ignore = update["activity.sn"]; }));
  EXPECT_TRUE(fails_with(ErrorCode::bad_input, "of type text", [&] { std::ignore = update.number("pstate"); }));
  EXPECT_TRUE(fails_with(ErrorCode::bad_input, "not averaged", [&] { std::ignore = update.coverage("pstate"); }));
  EXPECT_TRUE(fails_with(ErrorCode::bad_input, "needs CUDA", [&] { tracker.add_fields({"peak.fp32"}); }));
  EXPECT_TRUE(Update()["name"].is(Reason::not_read));
}

TEST(TrackerReadings, EachSourceFailsAlone) {
  simulate("include rtx4090\ntemperature = error 999\nthrottle = error 4\nfield(197-198) = error 2");
  Tracker tracker(quick);
  const Update update = update_over(tracker, 0.2);
  EXPECT_TRUE(update.temperature.is(Reason::driver_error));
  EXPECT_TRUE(update.throttle.is(Reason::no_permission));
  EXPECT_TRUE(update.throttled_seconds.is(Reason::no_permission));
  EXPECT_TRUE(tracker.summary("").throttled_seconds.is(Reason::no_permission));
  EXPECT_TRUE(update.pcie_rx.is(Reason::not_supported));
  EXPECT_TRUE(update.sm_activity.is(Reason::not_supported));
  EXPECT_EQ(update.fan, 30.0);
  EXPECT_NEAR(*update.power_mean, 21.5, 1e-3);
}

TEST(TrackerReadings, AnOldDriverGivesWhatItHas) {
  simulate("include driver-470");
  Tracker tracker(quick);
  const Update update = update_over(tracker, 0.2);
  EXPECT_TRUE(update.memory_reserved.is(Reason::driver_too_old));
  EXPECT_TRUE(update.sm_activity.is(Reason::driver_too_old));
  EXPECT_EQ(update.throttle, Throttle::power);
  EXPECT_NEAR(*update.power_mean, 62, 1e-3);
}

TEST(TrackerReadings, SharedMemoryComesFromTheThreadsContextAndPcieFromNowhere) {
  simulate("include gb10\ncuda_context = 0\npcie_rx = 1e6");
  Tracker tracker(quick);
  const Update update = update_over(tracker, 0.2);
  EXPECT_TRUE(update.memory_free.is(Reason::not_supported));
  EXPECT_TRUE(update.pcie_rx.is(Reason::not_supported));
  EXPECT_TRUE(update.total.pcie_rx_bytes.is(Reason::not_supported));
  EXPECT_EQ(standin::calls("cuInit"), 0);
  initialise_cuda();
  EXPECT_EQ(tracker.update().memory_free, 128523960320.0);
}

// The counters wrap every 1.1 s, first after 0.2 s. One sample a second would come too late.
const std::string slow_link = "\nnvmlDeviceGet*PcieLinkGeneration = 3\nnvmlDeviceGet*PcieLinkWidth = 4\npcie_rx = 3e9";

TEST(TrackerPcie, CountersThatWrapLoseNoBytes) {
  simulate("include rtx4090\npcie_tx = 1e6" + slow_link);
  Tracker tracker({.interval_seconds = 1});
  const Update update = update_over(tracker, 1.8);
  EXPECT_NEAR(*update.pcie_rx, 3e9, 3e6);
  EXPECT_NEAR(*update.pcie_tx, 1e6, 1e3);
  EXPECT_NEAR(*update.total.pcie_rx_bytes / 3e9, update.total.seconds, 1e-3);
}

TEST(TrackerPcie, ALinkThatWrapsBetweenSamplesIsPolledBetweenThem) {
  simulate("include rtx4090\nnvmlDeviceGet*PcieLinkGeneration = 3\npcie_rx = 15e9");
  Tracker tracker({.interval_seconds = 1});
  EXPECT_NEAR(*update_over(tracker, 0.9).pcie_rx, 15e9, 15e6);
}

TEST(TrackerPcie, TheCountersTakeOverWhileGpmFails) {
  simulate("include h100" + slow_link + "\n[at 0.3]\nnvmlGpmSampleGet = error 999");
  Tracker tracker(quick);
  update_where(tracker,
               [](const Update& update) { return update.pcie_rx && update.sm_activity.is(Reason::driver_error); });
  EXPECT_NEAR(*update_over(tracker, 0.6).pcie_rx, 3e9, 3e6);

  standin::play("include h100" + slow_link);
  update_where(tracker, [](const Update& update) { return update.sm_activity.has_value(); });
  // Only GPM is this exact.
  EXPECT_NEAR(*update_over(tracker, 0.6).pcie_rx, 3e9, 1);
}

TEST(TrackerThrottling, TheGravestReasonIsTheMainOne) {
  simulate("include h100");
  Tracker tracker(quick);
  const std::vector<std::pair<int, Throttle>> cases{
      {0x25, Throttle::power}, {0x88, Throttle::power}, {0x23, Throttle::thermal}, {0x48, Throttle::thermal},
      {0x3, Throttle::idle},   {0x2, Throttle::other},  {0x8000, Throttle::other}, {0, Throttle::none}};
  for (const auto& [mask, reason] : cases) {
    standin::play(formatted("include h100\nthrottle = {}", mask));
    // Time that may have been throttled counts towards the sample after.
    update_over(tracker, 0);
    EXPECT_EQ(update_over(tracker, 0).throttle, reason) << mask;
  }
}

void expect_throttled_share(const std::string& scenario, double share) {
  simulate(scenario);
  Tracker tracker(quick);
  update_over(tracker, 0);
  spend(tracker, "work", 0.6);
  const Summary work = tracker.summary("work");
  EXPECT_NEAR(*work.throttled_seconds / work.seconds, share, 1e-3);
  const Update update = tracker.update();
  EXPECT_NEAR(*update.throttled_seconds / (update.end - update.start), share, 1e-3);
  EXPECT_GE(*update.total.throttled_seconds, *update.throttled_seconds);
}

TEST(TrackerThrottling, TimeComesFromTheDriversCounter) { expect_throttled_share("include busy", 0.5); }
TEST(TrackerThrottling, ACapBetweenSamplesIsFound) { expect_throttled_share("include busy\nthrottle = 0", 0.5); }
TEST(TrackerThrottling, WithoutACounterTheReasonsCount) {
  expect_throttled_share("include driver-535\nthrottle = 0x20", 1);
}
TEST(TrackerThrottling, CausesThatOverlapCountOnce) {
  expect_throttled_share("include busy\nthrottle = 0x24\nthrottled(74,269-271) = 1", 1);
}
TEST(TrackerThrottling, IdlingIsNotThrottledTime) { expect_throttled_share("include h100\nthrottle = 1", 0); }

TEST(TrackerWork, MfuIsTheShareOfEachPrecisionsPeak) {
  simulate("include h100");
  initialise_cuda();
  Tracker tracker;
  spend(tracker, "step", 0.01, {5e12});
  spend(tracker, "step", 0.01, {1e11, Precision::fp32});
  const Summary step = tracker.summary("step");
  EXPECT_NEAR(*step.flops_per_second * step.seconds, 5.1e12, 1e3);
  EXPECT_NEAR(*step.mfu * step.seconds / 100, 5e12 / 989.43e12 + 1e11 / 66.908e12, 1e-6);

  spend(tracker, "fp4", 0, {1e12, Precision::tensor_fp4});
  EXPECT_TRUE(tracker.summary("fp4").mfu.is(Reason::not_supported));
  spend(tracker, "plain", 0);
  EXPECT_TRUE(tracker.summary("plain").mfu.is(Reason::no_data));
}

TEST(TrackerWork, APeakWaitsForTheProgramToInitialiseCuda) {
  simulate("include rtx4090");
  Tracker tracker;
  spend(tracker, "step", 0.01, {1e12});
  EXPECT_TRUE(tracker.summary("step").mfu.is(Reason::not_read));
  EXPECT_EQ(standin::calls("cuInit"), 0);
  initialise_cuda();
  const Summary step = tracker.summary("step");
  EXPECT_NEAR(*step.flops_per_second / *step.mfu * 100, 165.2e12, 0.1e12);
}

std::vector<unsigned> cpus_of(pid_t thread) {
  cpu_set_t set;
  EXPECT_EQ(sched_getaffinity(thread, sizeof set, &set), 0);
  std::vector<unsigned> cpus;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

std::vector<unsigned> samplers_cpus() {
  return cpus_of(std::stoi(std::filesystem::path(sampler_threads().at(0)).filename()));
}

TEST(TrackerAffinity, TheSamplerSitsNearTheGpuAndTheCallerOnlyIfItAsks) {
  const std::vector<unsigned> allowed = cpus_of(0);
  if (allowed.size() < 2) GTEST_SKIP() << "it takes two CPUs";
  const std::vector near{allowed.back()};
  play(formatted("include h100\nnvmlDeviceGetCpuAffinity = {},8000", near[0]));
  const Tracker tracker;
  EXPECT_EQ(samplers_cpus(), near);
  EXPECT_EQ(cpus_of(0), allowed);
  EXPECT_EQ(tracker.pin_calling_thread(), near);
  EXPECT_EQ(cpus_of(0), near);
}

TEST(TrackerAffinity, CpusThatAreAllForbiddenChangeNothing) {
  const std::vector<unsigned> allowed = cpus_of(0);
  play("include slurm");
  const Tracker tracker;
  EXPECT_TRUE(contains(tracker.pin_calling_thread().missing().text(), "none of the GPU's CPUs (1000-1015)"));
  EXPECT_EQ(cpus_of(0), allowed);
  EXPECT_EQ(samplers_cpus(), allowed);
}

}  // namespace gpufacts::tracker_readings_test
