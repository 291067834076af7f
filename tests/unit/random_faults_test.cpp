// Random faults at random times on random calls. Each case plays eight GPUs at once, of which the first stays sound.
#include <random>

#include "analysis/attribution.hpp"
#include "analysis/findings.hpp"
#include "base/format.hpp"
#include "collect/collect.hpp"
#include "track/recorder.hpp"
#include "unit/tracker_support.hpp"

namespace gpufacts::random_faults_test {

constexpr int gpu_count = 8;
/// The truth steps once, so that a figure which is taken from the wrong time shows.
constexpr double step_time = 3;
constexpr double faults_end = 5;

struct Curve {
  double before;
  double after;

  /// Whether a mean over this time can have this value.
  [[nodiscard]] bool allows(double value, double start, double end, double slack = 1e-6) const {
    return value >= (start < step_time ? before : after) * (1 - slack) &&
           value <= (end > step_time ? after : before) * (1 + slack);
  }
  [[nodiscard]] double integral(double start, double end) const {
    const double middle = std::clamp(step_time, start, end);
    return before * (middle - start) + after * (end - middle);
  }
};
constexpr Curve power{.before = 250, .after = 650};
const std::vector<std::pair<GpuKey, Curve>> truths{{"activity.sm", {.before = 60, .after = 95}},
                                                   {"utilization.gpu", {.before = 90, .after = 100}},
                                                   {"clocks.current.sm", {.before = 1500e6, .after = 1755e6}}};

struct Fault {
  int gpu;
  std::string calls;
  std::string effect;
  double start;
  double end;

  [[nodiscard]] bool is_loss() const { return calls == "nvml*" && effect == "error 15"; }
};

std::vector<Fault> random_faults(unsigned seed) {
  std::mt19937 random(seed);
  const auto one_of = [&](const std::vector<std::string>& choices) { return choices[random() % choices.size()]; };
  const auto seconds_up_to = [&](unsigned tenths) { return 0.1 * static_cast<double>(random() % tenths); };
  std::vector<Fault> faults;
  for (int gpu = 1; gpu < gpu_count; ++gpu) {
    for (double time = gpu == 1 ? 0 : seconds_up_to(20); time < faults_end - 0.5;
         time = faults.back().end + seconds_up_to(10)) {
      Fault fault{.gpu = gpu,
                  .calls = "nvml*",
                  .effect = "error 15",
                  .start = time,
                  .end = std::min(time + 0.3 + seconds_up_to(35), faults_end)};
      if (random() % 4 != 0) {
        fault.calls = one_of({"nvml*", "nvmlDeviceGet*", "nvmlGpm*", "nvmlGpmSampleGet", "nvmlGpmMetricsGet",
                              "nvmlDeviceGetSamples", "nvmlDeviceGetUtilizationRates", "nvmlDeviceGetFieldValues",
                              "nvmlDeviceGet*Reasons", "nvmlDeviceGet*Power*", "nvmlDeviceGetClockInfo",
                              "nvmlDeviceGet*Processes*", "nvmlDeviceRegisterEvents", "nvmlDeviceGetMemoryInfo*",
                              "nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetTotalEnergyConsumption"});
        fault.effect = one_of({"error 999", "error 999", "error 3", "error 4", "error 19", "error 10", "hang", "hang"});
      }
      faults.push_back(fault);
    }
  }
  return faults;
}

std::string scenario_with(const std::vector<Fault>& faults) {
  std::string text = formatted("include busy\ngpus = {}\nsample_period = 0.05\npower = {}\ngpm(2) = 60\ngpm(1) = 100\n",
                               gpu_count, power.before);
  text += "nvmlDeviceGetUtilizationRates = 90 61\nnvmlDeviceGetClockInfo(0-1) = 1500\nxids =";
  for (int second = 1; second < 60; ++second) text += formatted(" {}:13", second);
  text += formatted("\n[at {}]\npower = {}\ngpm(2) = 95\n", step_time, power.after);
  text += "nvmlDeviceGetUtilizationRates = 100 61\nnvmlDeviceGetClockInfo(0-1) = 1755\n";
  for (const Fault& fault : faults) {
    text += formatted("[gpu {0} at {1}]\n{3} = {4}\n[gpu {0} at {2}]\n{3} = normal\n", fault.gpu, fault.start,
                      fault.end, fault.calls, fault.effect);
  }
  return text;
}

/// The offset turns a recording's times into the scenario's.
void expect_the_truth(const Recording& recording, double offset) {
  double earliest = -offset;
  for (const Interval& interval : recording.intervals) {
    for (const auto& [key, truth] : truths) {
      // A sample's readings come at some time after the sample before.
      const Integral& sum = interval.sums[key];
      const double start = offset + std::min(earliest, interval.start - sum.seconds);
      const double end = &interval == &recording.intervals.back() ? never : offset + interval.end + 0.01;
      EXPECT_TRUE(!sum.mean() || truth.allows(*sum.mean(), start - 0.01, end))
          << static_cast<const Field&>(key).name << " at " << end;
    }
    earliest = interval.start;
  }
  const Interval whole = recording.whole();
  for (const auto& [key, truth] : truths) EXPECT_LE(whole.sums[key].seconds, whole.seconds() + 0.5);

  double joules = 0;
  double seconds = 0;
  for (const PowerStep& step : recording.power_steps) {
    joules += power.integral(offset + step.start, offset + step.end);
    seconds += step.end - step.start;
  }
  if (!recording.energy) return;
  // The counter is up to 0.1 s behind at each end of its turn, and a polled reading as much.
  const bool is_sampled = recording.energy->method == EnergyMethod::power_samples;
  EXPECT_NEAR(recording.energy->joules, joules, power.after * (is_sampled ? 0.05 : 0.5));
  EXPECT_NEAR(recording.energy->unmeasured_seconds, whole.seconds() - seconds, 0.01);
}

void expect_losses_to_be_told(const Recording& recording, const std::vector<Fault>& faults, double offset) {
  for (const Fault& fault : faults) {
    if (fault.gpu != recording.gpu.index() || !fault.is_loss()) continue;
    for (const Interval& interval : recording.intervals) {
      if (offset + interval.start < fault.start + 0.01 || offset + interval.end > fault.end - 0.01) continue;
      EXPECT_FALSE(interval.mean("utilization.gpu") || interval.mean("activity.sm")) << interval.end;
      EXPECT_GE(recording.seconds_without(whole_gpu), interval.seconds());
    }
  }
}

/// All that a sample says of the present, but for what tells one GPU from another.
std::string state_of(const Sample& sample) {
  std::string text;
  for (const auto& [field, reading] : sample.gpu.entries()) {
    if (field->is(identifier)) continue;
    text += formatted("{}: {}\n", field->name, reading ? display(*reading, field->unit) : reading.missing().text());
  }
  for (const SourceState& state : source_states(sample)) {
    text += formatted("{}: {}\n", state.source.id, state.trouble ? state.trouble->text() : "works");
  }
  return text + formatted("{}, {} processes, Xids: {}", to_string(sample.energy.newest_quality().method),
                          sample.gpu.processes.value_or({}).size(), !sample.xid_counts.empty());
}

class RandomFaults : public testing::TestWithParam<unsigned> {};

TEST_P(RandomFaults, LeaveTrueFiguresAndThenNoTrace) {
  simulate(formatted("include h100\ngpus = {}", gpu_count));
  const Snapshot machine = collect({.fields = {"name", "uuid"}});
  const std::vector<Fault> faults = random_faults(GetParam());
  SCOPED_TRACE(scenario_with(faults));
  standin::play(scenario_with(faults));
  const double scenario_start = steady_seconds() - standin::seconds();
  track::Recorder recorder(machine.gpus, {.needs = {.interval_seconds = 0.2, .xids = true}, .patience_seconds = 0.3});
  const double offset = steady_seconds() - recorder.seconds() - scenario_start;
  pause_for(faults_end + 0.5 - standin::seconds());

  gpufacts::Run run{.command = {}, .duration = recorder.seconds()};
  for (const Recording& recording : recorder.finish(run.duration, 30)) {
    SCOPED_TRACE(formatted("GPU {}", recording.gpu.index()));
    EXPECT_NEAR(recording.whole().seconds(), run.duration, 1e-6);
    expect_the_truth(recording, offset);
    expect_losses_to_be_told(recording, faults, offset);
    run.gpus.push_back(attributed(recording, false, false));
  }
  // Every GPU worked all along.
  for (const Finding& finding : findings_in(run)) {
    EXPECT_FALSE(contains("idle_gaps launch_bound slow_start unused few_sms", id_of(finding.id))) << finding.evidence;
  }

  for (std::size_t gpu = 1; gpu < gpu_count; ++gpu) {
    std::string ours;
    std::string sound;
    const auto is_like_the_sound_one = [&] {
      const auto sample = recorder.latest(gpu);
      ours = sample ? state_of(*sample) : "";
      sound = state_of(*recorder.latest(0));
      return ours == sound;
    };
    if (!eventually(is_like_the_sound_one)) FAIL() << "GPU " << gpu << ":\n" << ours << "\nand not\n" << sound;
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomFaults, testing::Range(1U, 5U));

}  // namespace gpufacts::random_faults_test
