// What is written to a history comes back, for as long as it should.
#include "formats/snapshot_file.hpp"
#include "model/throttle.hpp"
#include "unit/app/history_support.hpp"

namespace gpufacts::history {
namespace {

Moment with_gpu(Second time, const std::function<void(Gpu&)>& change) {
  Moment moment = moment_at(time);
  change(moment.snapshot.gpus.front());
  return moment;
}

std::vector<std::pair<Second, std::optional<double>>> gaps_in(const std::string& path) {
  std::vector<std::pair<Second, std::optional<double>>> gaps;
  for (const Event& event : Reader(path).events({}, {}))
    gaps.emplace_back(second_of(event.time) - midnight, event.seconds);
  return gaps;
}

TEST_F(HistoryFile, EveryFieldOfARealMachineComesBack) {
  Moment moment = moment_at(midnight);
  moment.snapshot = demo_snapshot();
  Gpu& gpu = moment.snapshot.gpus.front();
  gpu.processes = {{process_of(7, "'); DROP TABLE events; --", 3)}};
  gpu.set("power.draw", 91.47);
  record({midnight, midnight + 1}, [&](Second) { return moment; });

  const Gpu back = Reader(path()).at(midnight).snapshot.gpus.at(0);
  for (const auto& [field, reading] : gpu.entries()) EXPECT_EQ(back.get(*field), reading) << field->name;
  for (const auto& [field, reading] : gpu.processes->front().entries())
    EXPECT_EQ(back.processes->at(0).get(*field), reading) << field->name;
}

TEST_F(HistoryFile, AFactHoldsUntilItChangesOrGoes) {
  const auto moment = [](Second time) {
    Moment made = with_gpu(time, [&](Gpu& gpu) {
      gpu.set("pcie.replays", time < midnight + 2   ? Reading<int>(3)
                              : time < midnight + 4 ? Reading<int>(9)
                                                    : Reason::timed_out);
    });
    if (time < midnight + 3) made.snapshot.gpus.push_back(gpu_with(1, {}));
    return made;
  };
  record({midnight, midnight + 3}, moment);
  record({midnight + 3, midnight + 6}, moment);
  Reader reader(path());
  const auto replays = [&](Second time) {
    return reader.at(midnight + time).snapshot.gpus.at(0).integer("pcie.replays");
  };
  EXPECT_EQ((std::vector{replays(1), replays(3), replays(5)}),
            (std::vector<Reading<std::int64_t>>{3, 9, Reason::timed_out}));
  EXPECT_EQ(reader.at(midnight + 2).snapshot.gpus.size(), 2U);
  EXPECT_EQ(reader.at(midnight + 3).snapshot.gpus.size(), 1U);
  EXPECT_EQ(reader.database().integer("SELECT count(*) FROM facts WHERE field = 'pcie.replays'"), 3);
}

TEST_F(HistoryFile, OldSecondsLeaveTheMeanAndTheMaximumOfTheirMinute) {
  const auto moment = [](Second time) {
    return with_gpu(time, [&](Gpu& gpu) {
      gpu.set("power.draw", time % minute == 7 ? 700 : 100);
      gpu.set("fan.speed", Reason::not_supported);
      gpu.set("clocks_event_reasons.active", time % 2 == 0 ? throttle::power_cap : throttle::thermal_cap);
    });
  };
  record({midnight, midnight + 5 * minute}, moment, {.of_seconds = 2 * minute});
  Reader reader(path());
  EXPECT_EQ(reader.at(midnight + 3 * minute + 7).snapshot.gpus.at(0).number("power.draw"), 700.0);
  const Recalled old = reader.at(midnight + 7);
  const Gpu& gpu = old.snapshot.gpus.at(0);
  EXPECT_TRUE(old.is_minute);
  EXPECT_EQ(gpu.number("power.draw"), 110.0);
  EXPECT_EQ(gpu.text("throttling"), std::string("thermal cap, power cap"));
  EXPECT_TRUE(gpu["fan.speed"].is(Reason::not_supported));

  const std::vector<Point> points = timeline(reader.database(), {"power.draw"}, {midnight, midnight + 3 * minute}, 1);
  ASSERT_EQ(points.size(), 2U + minute);
  EXPECT_EQ(points.front().period.seconds(), minute);
  EXPECT_EQ(points.front().highest.get(GpuKey("power.draw")), Value(700.0));
}

TEST_F(HistoryFile, OldMinutesGoButEventsAndLastingFactsStay) {
  const Retention retention{.of_seconds = minute, .of_minutes = 2 * minute, .of_usage_by_the_second = minute};
  record(
      {midnight, midnight + 10}, [](Second time) { return moment_at(time, {gpu_with(0, {process_of(7, "ada", 3)})}); },
      retention);
  record({midnight + day, midnight + day + 4 * minute}, retention);
  Reader reader(path());
  EXPECT_EQ(reader.extent().start, midnight + day);
  EXPECT_EQ(reader.at(midnight + day).snapshot.gpus.at(0).number("memory.total"), 80 * gibibyte);
  EXPECT_EQ(reader.events({}, {}).size(), 1U);
  EXPECT_EQ(
      reader.database().integer("SELECT (SELECT count(*) FROM processes) + count(*) FROM holders WHERE user = 'ada'"),
      0);
}

TEST_F(HistoryFile, ALongOutageOrAClockFarAheadCostsNothing) {
  record({midnight, midnight + 10});
  record({midnight + 200 * day, midnight + 200 * day + 2 * minute});
  EXPECT_FALSE(Reader(path()).at(midnight).is_minute);
}

TEST_F(HistoryFile, AClockThatGoesBackOverwritesNothing) {
  Writer writer(path(), {});
  for (const Second time : {0, 1, 2, 3, 1, 2, 3, 4, 5}) {
    const bool is_again = writer.last_second() >= midnight + time;
    const Moment moment = with_gpu(midnight + time, [&](Gpu& gpu) { gpu.set("temperature.gpu", is_again ? 90 : 40); });
    writer.write({&moment, 1}, {});
  }
  EXPECT_EQ(Reader(path()).at(midnight + 2).snapshot.gpus.at(0).integer("temperature.gpu"), 40);
  EXPECT_EQ(gaps_in(path()), (decltype(gaps_in("")){{1, 3}}));
  EXPECT_EQ(Reader(path()).usage({midnight, midnight + 6}, {}, UsageKey::user).rows.at(0).amounts.gpu_seconds, 6);
}

TEST_F(HistoryFile, AClockThatWasYearsAheadForAMomentLeavesOnlyThatGap) {
  Writer writer(path(), {});
  constexpr Second ahead = 100 * 365 * day;
  for (const Second time : std::to_array<Second>({0, 1, ahead + 2, ahead + 3, 4, 5})) {
    const Moment moment = moment_at(midnight + time);
    writer.write({&moment, 1}, {});
  }
  Reader reader(path());
  EXPECT_EQ(reader.extent().seconds(), 6);
  EXPECT_EQ(reader.usage(reader.extent(), {}, UsageKey::user).not_recorded_seconds(), 2);
  EXPECT_EQ(gaps_in(path()), (decltype(gaps_in("")){{4, std::nullopt}, {ahead + 2, std::nullopt}}));
}

}  // namespace
}  // namespace gpufacts::history
