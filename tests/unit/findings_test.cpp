#include "analysis/findings.hpp"

#include "analysis/attribution.hpp"
#include "unit/support.hpp"

namespace gpufacts::findings_test {

/// By field name, or "throttled", "power" or "heat".
using Levels = std::map<std::string, double>;

Recording h100(std::int64_t index = 0) {
  Recording recording;
  recording.gpu.set("index", index);
  recording.gpu.set("name", "H100");
  recording.gpu.set("clocks.max.sm", 1980e6);
  recording.gpu.set("pcie.link.gen.max", 5);
  recording.gpu.set("pcie.link.width.max", 16);
  recording.gpu.fill(Scope::gpu, FieldSet::with(averaged), {Reason::not_supported});
  recording.processes = std::vector<SeenProcess>();
  return recording;
}

void extend(Recording& recording, double end, const Levels& levels) {
  Interval interval{.start = recording.whole().end, .end = end};
  Sums& sums = interval.sums;
  const std::map<std::string, Integral*> meters{
      {"throttled", &sums.throttled}, {"power", &sums.throttled_by_power}, {"heat", &sums.throttled_by_heat}};
  for (const auto& [name, level] : levels) {
    Integral& sum = meters.contains(name) ? *meters.at(name) : sums.of(field_named(Scope::gpu, name));
    sum = {level * interval.seconds(), interval.seconds()};
  }
  recording.intervals.push_back(interval);
}

// The files hold what `run --trace` saw on a real H100 of tests/gpu/programs/bound_by.py, one interval in each row.
Recording recorded(const std::string& program, bool with_gpm = true) {
  const std::vector<std::string> columns{"utilization.gpu",
                                         "activity.graphics",
                                         "activity.sm",
                                         "activity.tensor",
                                         "activity.fp32",
                                         "activity.fp64",
                                         "activity.memory",
                                         "pcie.rx",
                                         "pcie.tx",
                                         "clocks.current.sm",
                                         "throttled",
                                         "power",
                                         "heat"};
  const std::string text = contents_of(PROJECT_ROOT "/tests/data/recordings/" + program + ".csv");
  Recording recording = h100();
  for (const std::string_view row : split(trim(std::string_view(text).substr(text.find('\n'))), '\n')) {
    const auto cells = split(row, ',');
    Levels levels;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const auto level = parse_real(cells.at(i + 1));
      if (level && (with_gpm || !columns[i].starts_with("activity."))) levels[columns[i]] = *level;
    }
    extend(recording, parse_real(cells.at(0)).value(), levels);
  }
  return recording;
}

const Levels working{
    {"utilization.gpu", 100}, {"activity.graphics", 100}, {"activity.sm", 95}, {"activity.tensor", 30}};
const Levels idle{{"utilization.gpu", 0}, {"activity.graphics", 0}, {"activity.sm", 0}, {"activity.tensor", 0}};
const Levels unmeasured;

Levels working_with(Levels levels) {
  levels.insert(working.begin(), working.end());
  return levels;
}

/// Each part lasts so many seconds.
Recording in_parts(const std::vector<std::pair<int, Levels>>& parts, std::int64_t index = 0) {
  Recording recording = h100(index);
  for (const auto& [seconds, levels] : parts) {
    for (int second = 0; second < seconds; ++second) extend(recording, recording.whole().end + 1, levels);
  }
  return recording;
}

Recording steady(const Levels& levels, std::int64_t index = 0) { return in_parts({{10, working_with(levels)}}, index); }

std::vector<Finding> findings_for(const std::vector<Recording>& recordings, bool has_command = true) {
  gpufacts::Run run{.command = std::vector<std::string>(has_command ? 1 : 0)};
  for (const Recording& recording : recordings) run.gpus.push_back(attributed(recording, has_command, false));
  return findings_in(run);
}

std::string ids_for(const std::vector<Recording>& recordings, bool has_command = true) {
  std::vector<std::string> ids;
  for (const Finding& finding : findings_for(recordings, has_command)) {
    // Any busy GPU without another finding has this one.
    if (finding.id != FindingId::low_tensor_use) ids.emplace_back(id_of(finding.id));
  }
  return join(ids, " ");
}

const std::map<std::string, std::string> right_first{{"launches", "launch_bound"}, {"memory", "memory_bound"},
                                                     {"copies", "pcie_bound"},     {"tensor", "tensor_bound"},
                                                     {"fp32", "tensor_unused"},    {"pageable-copies", "pcie_bound"},
                                                     {"loader", "idle_gaps"},      {"one-thread", "few_sms"}};

TEST(Findings, RealProgramsGetTheRightOneFirst) {
  for (const auto& [program, id] : right_first)
    EXPECT_EQ(id_of(findings_for({recorded(program)}).at(0).id), id) << program;
}

TEST(Findings, AnOutageAnywhereInARealProgramAddsNoCause) {
  for (const auto& [program, id] : right_first) {
    const Recording whole = recorded(program);
    const std::string allowed = ids_for({whole}) + " cannot_tell slow_start low_tensor_use";
    for (std::size_t first = 0; first + 5 <= whole.intervals.size(); ++first) {
      Recording holed = whole;
      for (std::size_t i = first; i < first + 5; ++i) holed.intervals[i].sums = {};
      for (const Finding& finding : findings_for({holed}))
        EXPECT_TRUE(contains(allowed, id_of(finding.id))) << program << " " << first << " " << id_of(finding.id);
    }
  }
}

TEST(Findings, LongGapsAreLongWhereverTheSamplesFall) {
  constexpr int ticks_in_a_sample = 20;
  constexpr int ticks_in_a_period = 140;
  for (int phase = 0; phase < ticks_in_a_period; ++phase) {
    Recording recording = h100();
    for (int sample = 0; sample < 15; ++sample) {
      double percent = 0;
      for (int tick = sample * ticks_in_a_sample; tick < (sample + 1) * ticks_in_a_sample; ++tick) {
        if ((phase + tick) % ticks_in_a_period < ticks_in_a_period / 2) percent += 100.0 / ticks_in_a_sample;
      }
      extend(recording, 0.2 * (sample + 1),
             {{"utilization.gpu", percent}, {"activity.graphics", percent}, {"activity.sm", percent}});
    }
    EXPECT_EQ(ids_for({recording}), "idle_gaps") << phase;
  }
}

// While gpufacts is held up, the counters go on, and one long interval has the mean of work and gaps.
TEST(Findings, ALateSampleDoesNotChangeTheKindOfGaps) {
  const Levels half_busy{{"utilization.gpu", 50}, {"activity.graphics", 50}, {"activity.sm", 50}};
  for (const auto& [first, second, id] :
       {std::tuple{working, idle, "idle_gaps"}, std::tuple{half_busy, half_busy, "launch_bound"}}) {
    for (const double late_seconds : {4, 8, 20}) {
      Recording recording = in_parts({{2, first}, {2, second}, {2, first}});
      extend(recording, recording.whole().end + late_seconds, half_busy);
      extend(recording, recording.whole().end + 1, first);
      EXPECT_EQ(ids_for({recording}), id) << late_seconds;
    }
  }
}

TEST(Findings, TheEdgeOfAGapThatALateSampleHidesIsNoShortGap) {
  const Levels half_busy{{"utilization.gpu", 50}, {"activity.graphics", 50}, {"activity.sm", 50}};
  Recording recording = in_parts({{3, working}, {1, half_busy}});
  extend(recording, 12, half_busy);
  extend(recording, 13, working);
  EXPECT_EQ(ids_for({recording}), "idle_gaps");
}

TEST(Findings, StartUpIsNoIdleGap) { EXPECT_EQ(ids_for({recorded("tensor")}), "tensor_bound throttled slow_start"); }

// Two of these open with the utilisation of the program that ran before them.
TEST(Findings, WithoutGpmTheySayWhatCannotBeTold) {
  EXPECT_EQ(ids_for({recorded("one-thread", false)}), "slow_start cannot_tell");
  EXPECT_TRUE(ids_for({recorded("loader", false)}).starts_with("idle_gaps"));
  EXPECT_TRUE(ids_for({recorded("copies", false)}).starts_with("pcie_bound"));
}

TEST(Findings, ABusyGpuAlwaysGetsAVerdict) { EXPECT_EQ(id_of(findings_for({steady({})}).at(0).id), "low_tensor_use"); }

TEST(Findings, TheLanesAreHeldAgainstTheTensorCores) {
  EXPECT_EQ(ids_for({steady({{"activity.tensor", 4}, {"activity.fp32", 55}})}), "tensor_unused");
  EXPECT_EQ(ids_for({steady({{"activity.tensor", 0}, {"activity.fp32", 5}})}), "");
  EXPECT_EQ(ids_for({steady({{"activity.tensor", 20}, {"activity.fp32", 30}})}), "");
}

TEST(Findings, ThrottlingRanksByTheClockThatItCost) {
  const auto at_clock = [](double hertz) {
    return ids_for({steady({{"activity.memory", 70}, {"clocks.current.sm", hertz}, {"throttled", 1}, {"heat", 1}})});
  };
  EXPECT_EQ(at_clock(1900e6), "memory_bound throttled");
  EXPECT_EQ(at_clock(400e6), "throttled memory_bound");
}

std::vector<Finding> with_memory(const std::vector<double>& gibibytes, int exit_code) {
  Recording recording = in_parts({{static_cast<int>(gibibytes.size()), working}});
  recording.gpu.set("memory.total", 80 * gibibyte);
  for (std::size_t i = 0; i < gibibytes.size(); ++i) recording.intervals[i].peak_memory = gibibytes[i] * gibibyte;
  return findings_in({.command = {"x"}, .exit_code = exit_code, .gpus = {attributed(recording, true, false)}});
}

TEST(Findings, MemoryThatGrowsOrIsFullComesFirst) {
  const Finding growth = with_memory({10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20}, 0).at(0);
  EXPECT_EQ(id_of(growth.id), "memory_growth");
  EXPECT_TRUE(contains(growth.evidence, "full in 60 s")) << growth.evidence;
  const std::vector<double> full(10, 79);
  EXPECT_EQ(id_of(with_memory(full, 1).at(0).id), "memory_full");
  EXPECT_EQ(id_of(with_memory(full, 0).at(0).id), "low_tensor_use");
  EXPECT_EQ(id_of(with_memory(full, 130).at(0).id), "low_tensor_use");
  EXPECT_EQ(id_of(with_memory({10, 30, 50, 50, 50, 50, 50, 50, 50, 50}, 1).at(0).id), "low_tensor_use");
}

TEST(Findings, HeatComesFirstAndThePowerCapDoesNot) {
  const auto held_by = [](const char* cause) {
    return ids_for(
        {steady({{"activity.tensor", 70}, {"clocks.current.sm", 1700e6}, {"throttled", 0.9}, {cause, 0.9}})});
  };
  EXPECT_EQ(held_by("heat"), "throttled tensor_bound");
  EXPECT_EQ(held_by("power"), "tensor_bound throttled");
}

TEST(Findings, AStragglerIsNamed) {
  const Levels fast{{"clocks.current.sm", 1980e6}};
  const Levels slow{{"clocks.current.sm", 1500e6}};
  const Levels waiting{{"activity.graphics", 60}};
  for (const auto& recordings : {std::vector{steady(fast, 0), steady(slow, 1), steady(fast, 2)},
                                 std::vector{steady(waiting, 0), steady({}, 1), steady(waiting, 2)}}) {
    const Finding first = findings_for(recordings).at(0);
    EXPECT_EQ(id_of(first.id), "straggler");
    EXPECT_EQ(first.gpu, 1);
  }
  Recording other_model = steady(slow, 1);
  other_model.gpu.set("name", "A100");
  EXPECT_EQ(ids_for({steady(fast), other_model}), "");
}

TEST(Findings, AMissingReadingIsNeverQuotedAsZero) {
  const Recording small = in_parts({{10, {{"activity.graphics", 95}, {"activity.sm", 5}, {"activity.memory", 85}}}});
  ASSERT_EQ(ids_for({small}), "few_sms memory_bound");
  for (const Finding& finding : findings_for({small}))
    EXPECT_FALSE(contains(finding.evidence, " 0%")) << finding.evidence;
  EXPECT_FALSE(contains(findings_for({steady({{"activity.tensor", 1}})}).at(0).evidence, "units"));
}

TEST(Findings, UnmeasuredTimeIsNeitherIdleNorStartUp) {
  EXPECT_EQ(ids_for({in_parts({{3, working}, {4, idle}, {3, working}})}), "idle_gaps");
  EXPECT_EQ(ids_for({in_parts({{3, working}, {4, unmeasured}, {3, working}})}), "");
  EXPECT_EQ(ids_for({in_parts({{4, idle}, {6, working}})}), "slow_start");
  EXPECT_EQ(ids_for({in_parts({{4, unmeasured}, {6, working}})}), "");
  EXPECT_EQ(ids_for({in_parts({{10, idle}})}), "unused");
  EXPECT_EQ(ids_for({in_parts({{7, idle}, {3, unmeasured}})}), "");
}

TEST(Findings, EachKnowsItsCoverageAndAFifthStandsForNothing) {
  const Levels tensor_work = working_with({{"activity.tensor", 80}});
  const Finding most = findings_for({in_parts({{7, tensor_work}, {3, unmeasured}})}).at(0);
  EXPECT_EQ(id_of(most.id), "tensor_bound");
  EXPECT_NEAR(most.coverage, 0.7, 1e-9);
  EXPECT_TRUE(contains(most.evidence, "Only 70% of the time was measured"));
  EXPECT_EQ(ids_for({in_parts({{2, tensor_work}, {8, unmeasured}})}), "cannot_tell");
}

TEST(Findings, AGpuThatStarvedWhileGpmFailedIsNotWellUsed) {
  const Levels tensor_work = working_with({{"activity.tensor", 70}});
  EXPECT_EQ(ids_for({in_parts({{3, tensor_work}, {4, {{"utilization.gpu", 0}}}, {3, tensor_work}})}), "idle_gaps");
}

Recording with_processes(Recording recording, const std::vector<SeenProcess::Owner>& owners) {
  std::vector<SeenProcess> processes;
  for (const SeenProcess::Owner owner : owners) {
    processes.push_back({.process = {}, .owner = owner});
    processes.back().process.set("pid", processes.size());
  }
  recording.processes = processes;
  return recording;
}

using enum SeenProcess::Owner;

TEST(Findings, OnlyProcessesBesideTheWorkAreOthers) {
  EXPECT_EQ(ids_for({with_processes(steady({}), {us, someone_else})}), "other_process");
  EXPECT_EQ(ids_for({with_processes(steady({}), {us, us})}), "");
  EXPECT_EQ(ids_for({with_processes(steady({}), {unknown, unknown})}), "");
  EXPECT_EQ(ids_for({with_processes(steady({}), {someone_else})}, false), "");
  EXPECT_EQ(ids_for({with_processes(steady({}), {someone_else, someone_else})}, false), "other_process");
}

TEST(Attribution, AGpuIsLeftOutOnlyWhereItsWorkIsSurelyNotTheCommands) {
  const auto verdict = [](const Recording& recording, bool is_hidden = false) {
    const RunGpu gpu = attributed(recording, true, is_hidden);
    return std::string(!gpu.used_by_command.has_value() ? "unknown"
                       : *gpu.used_by_command           ? "used"
                                                        : "unused") +
           (gpu.left_out ? ", left out" : "");
  };
  const Recording busy = steady({});
  EXPECT_EQ(verdict(with_processes(busy, {us, someone_else})), "used");
  EXPECT_EQ(verdict(with_processes(busy, {us}), true), "used");
  EXPECT_EQ(verdict(with_processes(busy, {unknown}), true), "unused, left out");
  EXPECT_EQ(verdict(with_processes(busy, {someone_else})), "unused, left out");
  EXPECT_EQ(verdict(with_processes(busy, {someone_else, unknown})), "unknown");
  EXPECT_EQ(verdict(busy), "unknown");
  EXPECT_EQ(verdict(with_processes(in_parts({{5, idle}}), {someone_else})), "unused");

  Recording unwatched = with_processes(busy, {someone_else});
  unwatched.outages.push_back({.source = process_list, .why = {Reason::driver_error}, .seconds = 3});
  EXPECT_EQ(verdict(unwatched), "unknown");
  EXPECT_FALSE(attributed(with_processes(busy, {someone_else}), false, true).left_out);
}

}  // namespace gpufacts::findings_test
