#include "events/allocation_watch.hpp"
#include "history/usage_json.hpp"
#include "unit/app/history_support.hpp"

namespace gpufacts::history {
namespace {

Process of_job(const std::string& job, Process process) {
  process.set("slurm_job", job);
  return process;
}

Gpu working(Gpu gpu, double utilization, double activity) {
  gpu.set("utilization.gpu", utilization);
  gpu.set("activity.sm", activity);
  return gpu;
}

const UsageRow& row_of_job(const std::vector<UsageRow>& rows, const std::string& job) {
  const auto row = std::ranges::find(rows, Value(job), &UsageRow::key);
  return row != rows.end() ? *row : throw std::out_of_range(job);
}

TEST(JobUsage, OnASharedGpuEachJobHasItsOwnLoad) {
  Process trainer = of_job("1", process_of(1, "ada", 30));
  trainer.set("utilization.sm", 90);
  Process notebook = of_job("2", process_of(2, "bob", 30, 600));
  notebook.set("utilization.sm", 0);
  const Moment moment = moment_at(midnight, {working(gpu_with(0, {trainer, notebook}), 90, 40)});
  const std::vector<UsageRow> rows = summed_by(UsageKey::job, usage_in(moment), "a");
  EXPECT_EQ(rows.at(0).key, Value("2"));
  EXPECT_EQ(std::pair(*rows.at(0).utilization(), *rows.at(0).activity()), std::pair(0.0, 0.0));
  EXPECT_EQ(std::pair(*rows.at(1).utilization(), *rows.at(1).activity()), std::pair(100.0, 80.0));
  EXPECT_NEAR(*rows.at(0).unused_seconds() + *rows.at(1).unused_seconds(), 1 - 0.4, 1e-9);
}

TEST(JobUsage, AGpuThatWasGivenAndNeverTouchedIsIdleTimeOfTheJob) {
  Moment moment = moment_at(midnight, {working(gpu_with(0, {process_of(1, "ada", 10)}), 100, 80),
                                       working(gpu_with(1, {}), 0, 0), gpu_with(2, {})});
  moment.allocations = events::placed({{"7", "ada", {0, 1}}}, moment.snapshot);
  const std::vector<UsageRow> rows = summed_by(UsageKey::job, usage_in(moment), "a");
  ASSERT_EQ(rows.size(), 2U);
  const UsageRow& job = row_of_job(rows, "7");
  EXPECT_EQ(std::tuple(job.gpu_count(), *job.idle_seconds(), *job.utilization(), *job.activity(), *job.energy()),
            std::tuple(2, 1.0, 50.0, 40.0, 200.0));
}

TEST(JobUsage, SlurmsNumbersAreHeldAgainstTheJobsProcesses) {
  Snapshot machine;
  machine.gpus = {gpu_with(0, {}), gpu_with(1, {}), gpu_with(2, {of_job("7", process_of(1, "ada", 1))}),
                  gpu_with(3, {})};
  for (Gpu& gpu : machine.gpus) gpu.set("minor_number", (gpu.index() + 2) % 4);
  const auto given = [&](const std::set<std::int64_t>& numbers) {
    std::string last_digits;
    for (const Allocation& one : events::placed({{"7", "ada", numbers}}, machine)) last_digits += one.uuid.back();
    return last_digits;
  };
  EXPECT_EQ(given({1, 2}), "12");
  EXPECT_EQ(given({0, 1}), "23");
  EXPECT_EQ(given({1, 3}), "");
  machine.gpus[0].mig = {gpu_with(0, {})};
  EXPECT_EQ(given({1, 2}), "");
}

/// A job from 70 s to 4000 s after midnight, which works at 100% until 1000 s and at 40% after that.
Moment moment_with_a_job(Second time) {
  const Second age = time - midnight;
  if (age < 70 || age >= 4000) return moment_at(time);
  const double percent = age < 1000 ? 100 : 40;
  return moment_at(time, {working(gpu_with(0, {of_job("7", process_of(1, "ada", 10))}), percent, percent / 2)});
}

TEST_F(HistoryFile, AJobHasItsExactTimesAndMeansHereAndThroughJson) {
  record({midnight, midnight + 4100}, moment_with_a_job, Retention{.of_usage_by_the_second = minute});
  Reader reader(path());
  const UsageReport here = reader.usage(reader.extent(), {}, UsageKey::job, "a");
  const UsageReport both = merged({here, usage_from_json(to_json(here).done(), UsageKey::job, "b")});
  for (const UsageReport& report : {here, both}) {
    const UsageRow& job = row_of_job(report.rows, "7");
    EXPECT_EQ(std::pair(job.amounts.held->start, job.amounts.held->end), std::pair(midnight + 70, midnight + 4000));
    EXPECT_NEAR(*job.utilization(), (930 * 100 + 3000 * 40) / 3930.0, 1e-9);
    EXPECT_NEAR(*job.activity(), *job.utilization() / 2, 1e-9);
    EXPECT_EQ(job.gpu_count(), report.gpu_count());
    EXPECT_EQ(job.users, std::set<std::string>{"ada"});
    EXPECT_EQ(report.not_recorded_seconds(), 0);
  }
  EXPECT_EQ(both.gpu_count(), 2);
}

TEST_F(HistoryFile, SumsOfVersion1TakeTheirLoadFromTheMinutes) {
  record({midnight, midnight + 4100}, moment_with_a_job);
  Database(path(), Database::Access::write)
      .run(
          "UPDATE usage SET utilization = NULL, utilization_seconds = NULL, activity = NULL, activity_seconds = NULL, "
          "first_second = NULL, last_second = NULL WHERE time < ?",
          {midnight + hour});
  Reader reader(path());
  const UsageReport report = reader.usage(reader.extent(), {}, UsageKey::job);
  const UsageRow& job = row_of_job(report.rows, "7");
  EXPECT_EQ(std::pair(job.amounts.held->start, job.amounts.held->end), std::pair(midnight + minute, midnight + 4000));
  EXPECT_EQ(job.amounts.gpu_seconds, 3930);
  // Its first minute was not all its own.
  EXPECT_NEAR(*job.utilization(), (880 * 100 + 3000 * 40) / 3880.0, 0.01);
}

TEST_F(HistoryFile, AJobsEventsAreItsOwnAndThoseOfItsGpuMeanwhile) {
  record({midnight, midnight + 4100}, moment_with_a_job);
  Event elsewhere = event_at(midnight + 500, "elsewhere", Severity::fail);
  elsewhere.gpu = 1;
  Event of_the_machine = event_at(midnight + 600, "machine", Severity::warn);
  of_the_machine.gpu.reset();
  Event stranger = event_at(midnight + 700, "stranger", Severity::info);
  std::tie(stranger.id, stranger.user, stranger.job) = std::tuple(event_id::process_start, "bob", "8");
  const std::vector events{event_at(midnight + 65, "before", Severity::fail),
                           elsewhere,
                           of_the_machine,
                           stranger,
                           event_at(midnight + 4001, "at its end", Severity::fail),
                           event_at(midnight + 4019, "after", Severity::fail)};
  Writer(path(), {}).write({}, events);
  for (const Owner& owner : {Owner{.user = "ada"}, Owner{.job = "7"}}) {
    std::vector<std::string> subjects;
    for (const Event& event : Reader(path()).events({}, {}, owner)) subjects.push_back(event.subject);
    EXPECT_EQ(subjects, (std::vector<std::string>{"machine", "at its end"}));
  }
  EXPECT_TRUE(Reader(path()).events({}, {}, {.user = "bob", .job = "7"}).empty());
}

}  // namespace
}  // namespace gpufacts::history
