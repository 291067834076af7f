// What a history gives up at its size cap, and that it goes on recording.
#include "events/process_events.hpp"
#include "history/history_file.hpp"
#include "unit/app/history_support.hpp"

namespace gpufacts::history {
namespace {

constexpr Retention smallest_cap{.most_bytes = smallest_size_cap};

/// So many new processes, each of which lives for this one second.
Moment crowded_moment(Second time, std::int64_t count, std::size_t command_size) {
  std::vector<Process> processes;
  for (std::int64_t number = 0; number < count; ++number) {
    Process& process = processes.emplace_back(process_of(time % day * count + number, "ada", 1));
    process.set("command", "python " + std::string(command_size, 'x'));
  }
  return moment_at(time, {gpu_with(0, processes)});
}

class HistoryAtItsCap : public HistoryFile {
 protected:
  /// As serve does, five seconds at a time.
  void go_on(Writer& writer, Period period, const std::function<Moment(Second)>& moment_of) {
    for (Second start = period.start; start < period.end; start += 5) {
      std::vector<Moment> moments;
      std::vector<Event> events;
      for (Second time = start; time < start + 5; ++time) {
        const Moment& moment = moments.emplace_back(moment_of(time));
        processes.see(moment, moment.snapshot.gpus.front(), events);
      }
      routine_events += std::ssize(events);
      writer.write(moments, events);
      writer.sync();
      ASSERT_LE(bytes_on_disk(), smallest_size_cap);
      ASSERT_EQ(writer.last_second(), moments.back().second());
    }
  }

  [[nodiscard]] std::int64_t bytes_on_disk() const {
    return static_cast<std::int64_t>(std::filesystem::file_size(path())) + log_size(path());
  }
  /// Of the events that the file has, and of those that it says it has dropped.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> kept_and_dropped(Severity severity) const {
    std::pair<std::int64_t, std::int64_t> counts;
    for (const Event& event : Reader(path()).events({}, {})) {
      if (event.id != event_id::dropped) counts.first += event.severity == severity ? 1 : 0;
      if (event.subject == severity_name(severity) + "_events") counts.second += event.count.value();
    }
    return counts;
  }
  void expect_usage_of_each_recorded_second() const {
    Reader reader(path());
    const auto recorded = reader.database().integer("SELECT sum(stop - start) FROM recordings");
    for (const Second span : {minute, hour})
      EXPECT_EQ(reader.database().integer("SELECT round(total(gpu_seconds)) FROM usage WHERE span = ?", {span}),
                recorded);
  }

  events::ProcessEvents processes{hour};
  std::int64_t routine_events = 0;
};

TEST_F(HistoryAtItsCap, TwentyNewProcessesASecondNeverEndItAndCostNoFailure) {
  Writer writer(path(), smallest_cap);
  const Event failure = event_at(midnight - 100 * day, "79", Severity::fail);
  writer.write({}, {&failure, 1});
  go_on(writer, {midnight, midnight + 5 * minute}, [](Second time) { return crowded_moment(time, 20, 200); });

  Reader reader(path());
  EXPECT_EQ(reader.events({}, {}).front(), failure);
  const auto [kept, dropped] = kept_and_dropped(Severity::info);
  EXPECT_GT(std::min(kept, dropped), 0);
  EXPECT_EQ(kept + dropped, routine_events);
  EXPECT_EQ(reader.database().integer("SELECT count FROM events WHERE subject = 'samples'"),
            reader.extent().start - midnight);
  expect_usage_of_each_recorded_second();
}

TEST_F(HistoryAtItsCap, ItKeepsTheNewestSecondsWhereAMinuteDoesNotFit) {
  Writer writer(path(), smallest_cap);
  go_on(writer, {midnight, midnight + 2 * minute}, [](Second time) { return crowded_moment(time, 20, 3500); });
  Reader reader(path());
  EXPECT_LT(reader.extent().seconds(), minute);
  for (Second time = reader.extent().start; time < reader.extent().end; ++time)
    EXPECT_EQ(reader.at(time).snapshot.gpus.at(0).processes->size(), 20U);
  expect_usage_of_each_recorded_second();
}

TEST_F(HistoryAtItsCap, WhatIsDatedAfterNowYieldsItsRoomToo) {
  Writer writer(path(), smallest_cap);
  for (const Second start : {midnight + 400 * day, Second{minute}, midnight})
    go_on(writer, {start, start + minute}, [](Second time) { return crowded_moment(time, 10, 3500); });
  EXPECT_EQ(Reader(path()).at(midnight + minute - 1).snapshot.gpus.at(0).processes->size(), 10U);
  expect_usage_of_each_recorded_second();
}

TEST_F(HistoryAtItsCap, AClockFarAheadDoesNotAgeTheEvents) {
  record({midnight, midnight + 2 * hour}, [](Second time) {
    std::vector<Process> running;
    for (int pid = 0; pid < 4; ++pid) running.push_back(process_of(pid, "ada", 1));
    return moment_at(time, {gpu_with(0, running)});
  });
  const Event routine = event_at(midnight, "1", Severity::info);
  const Moment ahead = moment_at(midnight + 100 * day);
  Retention cap = smallest_cap;
  cap.most_bytes += bytes_on_disk() * 9 / 10 - room_for_data(smallest_cap);
  Writer writer(path(), cap);
  writer.write({}, {&routine, 1});
  writer.write({&ahead, 1}, {});
  EXPECT_TRUE(writer.has_met_the_cap());
  EXPECT_EQ(Reader(path()).events({}, {}).front(), routine);
}

TEST_F(HistoryAtItsCap, AStormOfWarningsTakesNeitherTheSamplesNorAFailure) {
  Writer writer(path(), smallest_cap);
  const Event failure = event_at(midnight - 1, "79", Severity::fail);
  writer.write({}, {&failure, 1});
  constexpr int in_each_second = 50;
  for (Second time = midnight; time < midnight + 3 * minute; ++time) {
    std::vector<Event> storm;
    for (int code = 0; code < in_each_second; ++code)
      storm.push_back(event_at(time, std::to_string(code), Severity::warn, 200));
    const Moment moment = moment_at(time);
    writer.write({&moment, 1}, storm);
    writer.sync();
  }
  const auto [kept, dropped] = kept_and_dropped(Severity::warn);
  EXPECT_GT(dropped, 0);
  EXPECT_EQ(kept + dropped, in_each_second * 3 * minute);
  EXPECT_EQ(kept_and_dropped(Severity::fail).first, 1);
  EXPECT_FALSE(Reader(path()).at(midnight).is_minute);
}

TEST_F(HistoryAtItsCap, ALowerCapShrinksTheFileWhileItRecords) {
  record({midnight, midnight + 5 * minute}, [](Second time) { return crowded_moment(time, 20, 3500); });
  ASSERT_GT(bytes_on_disk(), 5 * smallest_size_cap);
  Writer writer(path(), smallest_cap);
  Second time = midnight + 5 * minute;
  do {
    const Moment moment = moment_at(time++);
    writer.write({&moment, 1}, {});
    ASSERT_LT(log_size(path()), 4 * SmallSteps::step_bytes);
    writer.sync();
  } while (writer.is_shrinking() && time < midnight + hour);
  EXPECT_LE(bytes_on_disk(), smallest_size_cap);
  EXPECT_TRUE(writer.has_met_the_cap());
  expect_usage_of_each_recorded_second();
}

TEST_F(HistoryAtItsCap, TheFreePagesOfAFileThatIsTooLongTakeNoRoomFromTheLog) {
  record({midnight, midnight + 1});
  Database(path(), Database::Access::write).run_script("CREATE TABLE t AS SELECT zeroblob(8000000); DROP TABLE t");
  Writer writer(path(), smallest_cap);
  const Reader holds_the_log(path());
  const Event large = event_at(midnight, "1", Severity::info, 2 * SmallSteps::step_bytes);
  writer.write({}, {&large, 1});
  const Moment moment = moment_at(midnight + 1);
  EXPECT_NO_THROW(writer.write({&moment, 1}, {}));
}

TEST_F(HistoryAtItsCap, AReaderKeepsItsViewAndCannotGrowTheLogBeyondTheCap) {
  Writer writer(path(), smallest_cap);
  Second time = midnight;
  const auto write_one = [&] {
    const Moment moment = moment_at(time++);
    writer.write({&moment, 1}, {});
    writer.sync();
  };
  write_one();
  std::optional<Reader> reader(path());
  EXPECT_TRUE(fails_with(ErrorCode::failed, "another program reads", [&] {
    while (time < midnight + hour) write_one();
  }));
  EXPECT_GT(time, midnight + 20);
  EXPECT_EQ(reader->recorded_second({}), midnight);
  reader.reset();
  write_one();
  EXPECT_EQ(Reader(path()).recorded_second({}), time - 1);
}

}  // namespace
}  // namespace gpufacts::history
