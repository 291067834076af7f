// A wrong clock, and more than can be written: all in replayed time.
#include <random>

#include "events/backlog.hpp"
#include "history/event_table.hpp"
#include "report/history_report.hpp"
#include "unit/app/history_support.hpp"

namespace gpufacts::history {
namespace {

using events::Backlog;

class HistoryInTrouble : public HistoryFile {
 protected:
  /// Each run is the clock's error and the seconds for which it has it. They follow each other without a break.
  void record_with_errors(const std::vector<std::pair<Second, Second>>& runs, bool are_steps_known) const {
    std::filesystem::remove(path());
    std::vector<Moment> moments;
    Second error_before = runs.front().first;
    for (const auto& [error, seconds] : runs) {
      for (Second left = seconds; left > 0; --left) {
        Moment moment = moment_at(midnight + std::ssize(moments) + error);
        if (are_steps_known) moment.clock_step = error - std::exchange(error_before, error);
        moments.push_back(moment);
      }
    }
    Writer writer(path(), {});
    writer.write(moments, {});
    writer.finish();
  }
  [[nodiscard]] UsageReport whole_usage() const {
    Reader reader(path());
    return reader.usage(reader.whole_extent(), {}, UsageKey::user);
  }
  static void write_second(Writer& writer, Second time) {
    const Moment moment = moment_at(time);
    writer.write({&moment, 1}, {});
    writer.sync();
  }
  /// One run of serve from that real time. Each part is the clock's error and the seconds for which it has it.
  void serve(Second start, const std::vector<std::pair<Second, Second>>& parts) const {
    std::vector<Moment> moments;
    Second error_before = parts.front().first;
    for (const auto& [error, seconds] : parts) {
      for (Second left = seconds; left > 0; --left, ++start) {
        Moment& moment = moments.emplace_back(moment_at(midnight + start + error));
        moment.clock = static_cast<double>(start);
        moment.clock_step = error - std::exchange(error_before, error);
      }
    }
    moments.front().is_first = true;
    Writer writer(path(), {});
    writer.write(moments, {});
    writer.finish();
  }
  [[nodiscard]] std::vector<double> outages() const {
    std::vector<double> lengths;
    for (const Event& event : Reader(path()).events({}, {})) {
      if (event.subject.empty()) lengths.push_back(event.seconds.value_or(0));
    }
    return lengths;
  }
};

TEST_F(HistoryInTrouble, AClockThatReads1970AddsNoHours) {
  // A recorder of version 1, or one that was not running, has not seen the step.
  for (const bool are_steps_known : {true, false}) {
    for (const auto& runs : std::vector<std::vector<std::pair<Second, Second>>>{
             {{-midnight, 7}, {0, 7}}, {{0, 7}, {-midnight, 7}}, {{0, 4}, {-midnight, 7}, {0, 3}}}) {
      record_with_errors(runs, are_steps_known);
      EXPECT_EQ(whole_usage().gpu_seconds(), 14);
      EXPECT_EQ(whole_usage().not_recorded_seconds(), 0);
      for (const Event& event : Reader(path()).events({}, {}))
        EXPECT_LE(event.seconds.value_or(0), 14) << event.message;
    }
  }
}

TEST_F(HistoryInTrouble, NoStepsOfTheClockMakeTheTotalMoreThanTheTimeThatPassed) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test is seeded
  const auto errors = std::to_array<Second>({0, 0, 3, -3, hour, -hour, 40 * day, -40 * day, -midnight, 36500 * day});
  for (int trial = 0; trial < 40; ++trial) {
    std::vector<std::pair<Second, Second>> runs;
    for (int run = 0; run < 4; ++run) runs.emplace_back(errors.at(random() % errors.size()), 5);
    record_with_errors(runs, true);
    const UsageReport usage = whole_usage();
    EXPECT_LE(usage.gpu_seconds(), 20) << testing::PrintToString(runs);
    EXPECT_GE(usage.gpu_seconds(), usage.rows.at(0).amounts.gpu_seconds) << testing::PrintToString(runs);
  }
}

TEST_F(HistoryInTrouble, UseThatIsDatedInTheFutureCounts) {
  record_with_errors({{0, 5}, {36500 * day, 20}, {0, 5}}, true);
  EXPECT_EQ(std::pair(whole_usage().gpu_seconds(), whole_usage().rows.at(0).amounts.gpu_seconds),
            std::pair(30.0, 30.0));
}

TEST_F(HistoryInTrouble, AnOutageStaysThoughServeStartsWithItsClockBehind) {
  // Within the recorded time, just before its end, and long before it.
  for (const Second error : {-hour - 30, -hour - 2, -30 * day, -midnight}) {
    std::filesystem::remove(path());
    serve(0, {{0, minute}});
    serve(minute + hour, {{error, 7}, {0, 7}});
    EXPECT_EQ(outages(), std::vector<double>{hour}) << error;
    EXPECT_EQ(whole_usage().gpu_seconds(), minute + hour + 14) << error;
  }
}

TEST_F(HistoryInTrouble, AWholeRunWithAWrongClockMakesNoLongOutage) {
  for (const Second error : {-30 * day, -midnight, 30 * day}) {
    std::filesystem::remove(path());
    serve(0, {{0, 10}});
    serve(20, {{error, 10}});
    serve(40, {{0, 10}});
    EXPECT_EQ(outages(), std::vector<double>{30}) << error;
    EXPECT_EQ(whole_usage().gpu_seconds(), 50) << error;
  }
}

TEST_F(HistoryInTrouble, MomentsThatCouldNotWaitLeaveAGapWithItsCauseAndItsRealLength) {
  Writer writer(path(), {});
  write_second(writer, midnight);
  Backlog backlog;
  for (Second passed = 1; passed <= 30; ++passed) {
    Moment moment = moment_at(midnight + passed + (passed >= 5 ? hour : 0));
    moment.clock_step = passed == 5 ? hour : 0;
    backlog.add(moment);
    backlog.keep_newest_moments(10, "the disk is full");
  }
  writer.write(backlog.moments(), backlog.events());
  const std::vector<Event> events = Reader(path()).events({}, {});
  ASSERT_EQ(events.size(), 2U);
  EXPECT_EQ(events[0].message, "Nothing was recorded: the disk is full");
  EXPECT_EQ(events[0].seconds, 20);
  EXPECT_EQ(events[1].message, "The clock stepped forward by 1h00m");
  EXPECT_EQ(std::pair(whole_usage().gpu_seconds(), whole_usage().not_recorded_seconds()), std::pair(31.0, 20.0));
}

TEST_F(HistoryInTrouble, AFailureOutlastsAnyNumberOfRoutineEventsAndTheDropIsRecorded) {
  Backlog waiting;
  waiting.add(moment_at(midnight));
  for (int pid = 0; pid < 5400; ++pid) waiting.add(event_at(midnight + 1, std::to_string(pid), Severity::info));
  Event failure = event_at(midnight + 1, "lost", Severity::fail);
  failure.id = event_id::gpu_lost;
  failure.set_message("The one failure");
  waiting.add(failure);
  Backlog unwritten;
  unwritten.add(event_at(midnight, "31", Severity::warn));
  unwritten.add(waiting);
  Writer writer(path(), {});
  writer.write(unwritten.moments(), unwritten.events());

  Reader reader(path());
  const std::vector<Event> events = reader.events({}, {});
  EXPECT_EQ(std::ranges::count(events, Severity::info, &Event::severity), 4998);
  EXPECT_EQ(std::ranges::count(events, failure), 1);
  const auto drop = std::ranges::find(events, event_id::dropped, &Event::id);
  ASSERT_NE(drop, events.end());
  EXPECT_EQ(drop->count, 402);
  // Nor is it pushed out of the replay or the report.
  EXPECT_EQ(last_events_before(reader.database(), midnight + 2, 3).back(), failure);
  const std::string page = history_report({{{"", reader.extent()}}, events}, {{path(), "", reader.extent()}}, {}, {});
  EXPECT_TRUE(contains(page.substr(page.find("1000 of 5001 events")), "The one failure"));
}

TEST(Backlog, AnEventThatLastsIsDroppedOnce) {
  Backlog backlog;
  for (std::size_t pid = 0; pid < Backlog::most_events; ++pid)
    backlog.add(event_at(0, std::to_string(pid), Severity::info));
  Event spell = event_at(1, "power_cap", Severity::info);
  for (spell.seconds = 1; spell.seconds < 9; ++*spell.seconds) backlog.add(spell);
  EXPECT_EQ(backlog.events().back().count, 1);
}

TEST(WriteSchedule, ItIsDueEveryFiveSecondsAndWhenAnAlarmBeginsOrGetsGraver) {
  events::WriteSchedule schedule;
  std::vector<Second> due;
  for (Second time = 0; time < 26; ++time) {
    std::vector events{event_at(time, "routine", Severity::info)};
    if (time >= 7) events.push_back(event_at(7, "hang", time < 16 ? Severity::warn : Severity::fail));
    if (schedule.is_due_after(moment_at(time), events)) due.push_back(time);
  }
  EXPECT_EQ(due, (std::vector<Second>{0, 5, 7, 12, 16, 21}));
}

}  // namespace
}  // namespace gpufacts::history
