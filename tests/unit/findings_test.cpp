#include "analysis/findings.hpp"

#include "unit/support.hpp"

namespace gpufacts::findings_test {
using namespace track;

using Levels = std::map<Channel, double>;

Recording h100(std::int64_t index = 0) {
  Recording recording;
  recording.gpu.set("index", index);
  recording.gpu.set("name", "H100");
  recording.gpu.set("clocks.max.sm", 1980e6);
  recording.gpu.set("pcie.link.gen.max", 5);
  recording.gpu.set("pcie.link.width.max", 16);
  recording.newest.fill(Reason::not_supported);
  return recording;
}

void extend(Recording& recording, double end, const Levels& levels) {
  Moment moment{recording.moments.empty() ? 0 : recording.moments.back().end, end};
  for (const auto& [channel, level] : levels) moment.sums.at(channel) = {level * moment.seconds(), moment.seconds()};
  recording.moments.push_back(moment);
}

// The files hold what `run --trace` saw on a real H100 of tests/gpu/programs/bound_by.py, one moment in each row.
Recording recorded(const std::string& program, bool with_gpm = true) {
  constexpr std::array columns{gpu_utilization, graphics_activity,  sm_activity,      tensor_activity, fp32_activity,
                               fp64_activity,   memory_activity,    pcie_rx,          pcie_tx,         sm_clock,
                               throttled,       throttled_by_power, throttled_by_heat};
  const std::string text = contents_of(PROJECT_ROOT "/tests/data/recordings/" + program + ".csv");
  Recording recording = h100();
  for (const std::string_view row : split(trim(std::string_view(text).substr(text.find('\n'))), '\n')) {
    const auto cells = split(row, ',');
    Levels levels;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const bool takes_gpm = columns.at(i) >= graphics_activity && columns.at(i) <= memory_activity;
      if (const auto level = parse_real(cells.at(i + 1)); level && (with_gpm || !takes_gpm))
        levels[columns.at(i)] = *level;
    }
    extend(recording, parse_real(cells.at(0)).value(), levels);
  }
  return recording;
}

Recording steady(Levels levels, std::int64_t index = 0) {
  levels.insert({{gpu_utilization, 100}, {graphics_activity, 100}, {sm_activity, 95}, {tensor_activity, 30}});
  Recording recording = h100(index);
  for (int second = 1; second <= 10; ++second) extend(recording, second, levels);
  return recording;
}

std::string ids_for(const std::vector<Recording>& recordings, bool we_started_it = true) {
  std::vector<std::string> ids;
  for (const Finding& finding : findings_in(recordings, we_started_it)) ids.emplace_back(finding.id);
  return join(ids, " ");
}

TEST(Findings, RealProgramsGetTheRightOneFirst) {
  const std::map<std::string, std::string> first{{"launches", "launch_bound"}, {"memory", "memory_bound"},
                                                 {"copies", "pcie_bound"},     {"tensor", "tensor_bound"},
                                                 {"fp32", "tensor_unused"},    {"pageable-copies", "pcie_bound"},
                                                 {"loader", "idle_gaps"},      {"one-thread", "few_sms"}};
  for (const auto& [program, id] : first) EXPECT_EQ(findings_in({recorded(program)}, true).at(0).id, id) << program;
}

TEST(Findings, StartUpIsNoIdleGap) { EXPECT_EQ(ids_for({recorded("tensor")}), "tensor_bound throttled slow_start"); }

// Two of these open with the utilisation of the program that ran before them.
TEST(Findings, WithoutGpmTheySayWhatCannotBeTold) {
  EXPECT_EQ(ids_for({recorded("one-thread", false)}), "slow_start cannot_tell");
  EXPECT_TRUE(ids_for({recorded("loader", false)}).starts_with("idle_gaps"));
  EXPECT_TRUE(ids_for({recorded("copies", false)}).starts_with("pcie_bound"));
}

TEST(Findings, BalancedWorkHasNone) { EXPECT_EQ(ids_for({steady({}, 0), steady({}, 1)}), ""); }

TEST(Findings, HeatComesFirstAndThePowerCapDoesNot) {
  const auto held_by = [](Channel cause) {
    return ids_for({steady({{tensor_activity, 70}, {sm_clock, 1700e6}, {throttled, 0.9}, {cause, 0.9}})});
  };
  EXPECT_EQ(held_by(throttled_by_heat), "throttled tensor_bound");
  EXPECT_EQ(held_by(throttled_by_power), "tensor_bound throttled");
}

TEST(Findings, AStragglerIsNamed) {
  const Levels fast{{sm_clock, 1980e6}};
  const Levels waiting{{graphics_activity, 60}};
  for (const auto& recordings : {std::vector{steady(fast, 0), steady({{sm_clock, 1500e6}}, 1), steady(fast, 2)},
                                 std::vector{steady(waiting, 0), steady({}, 1), steady(waiting, 2)}}) {
    const Finding first = findings_in(recordings, true).at(0);
    EXPECT_EQ(first.id, "straggler");
    EXPECT_EQ(first.gpu, 1);
  }
  Recording other_model = steady({{sm_clock, 1500e6}}, 1);
  other_model.gpu.set("name", "A100");
  EXPECT_EQ(ids_for({steady(fast), other_model}), "");
}

TEST(Findings, TheWatchedProcessIsNoOtherProcess) {
  Recording recording = steady({});
  recording.earlier_processes.emplace_back().set("pid", 7);
  EXPECT_EQ(ids_for({recording}, true), "other_process");
  EXPECT_EQ(ids_for({recording}, false), "");
}

TEST(Findings, AMissingReadingIsNeverQuotedAsZero) {
  Recording recording = h100();
  extend(recording, 10, {{graphics_activity, 95}, {sm_activity, 5}, {memory_activity, 85}});
  ASSERT_EQ(ids_for({recording}), "few_sms memory_bound");
  for (const Finding& finding : findings_in({recording}, true))
    EXPECT_FALSE(contains(finding.evidence, " 0%")) << finding.evidence;
}

}  // namespace gpufacts::findings_test
