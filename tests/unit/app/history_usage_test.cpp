#include <random>

#include "unit/app/history_support.hpp"
#include "views/usage.hpp"

namespace gpufacts::history {
namespace {

std::map<std::string, UsageRow> rows_of(const std::vector<Gpu>& gpus, UsageKey by = UsageKey::user) {
  std::map<std::string, UsageRow> rows;
  for (const UsageRow& row : summed_by(by, usage_in(moment_at(midnight, gpus)), ""))
    rows.emplace(row.key ? std::get<std::string>(*row.key) : "nobody", row);
  return rows;
}

TEST(Usage, ASharedGpuIsDividedByMemory) {
  const auto rows = rows_of({gpu_with(0, {process_of(1, "ada", 30), process_of(2, "bob", 10, 60)}), gpu_with(1, {})});
  const auto figures = [&](const std::string& user) {
    const UsageRow& row = rows.at(user);
    return std::tuple(row.amounts.gpu_seconds, *row.idle_seconds(), *row.energy(), row.peak_memory().value_or(-1));
  };
  EXPECT_EQ(figures("ada"), std::tuple(0.75, 0, 75, 30 * gibibyte));
  EXPECT_EQ(figures("bob"), std::tuple(0.25, 0.25, 25, 10 * gibibyte));
  EXPECT_EQ(figures("nobody"), std::tuple(1, 0, 100, -1));
}

TEST(Usage, AUsersPeakIsOfAllTheirJobsOnAGpu) {
  std::vector processes{process_of(1, "ada", 30), process_of(2, "ada", 10), process_of(3, "bob", 5)};
  processes[0].set("slurm_job", "11");
  processes[1].set("slurm_job", "12");
  EXPECT_EQ(rows_of({gpu_with(0, processes)}).at("ada").peak_memory(), 40 * gibibyte);
  const auto jobs = rows_of({gpu_with(0, processes)}, UsageKey::job);
  EXPECT_EQ(jobs.at("11").peak_memory(), 30 * gibibyte);
  EXPECT_EQ(jobs.at("(none)").peak_memory(), 5 * gibibyte);
}

TEST(Usage, WhatIsNotKnownIsNoZero) {
  Process untracked = process_of(1, "ada", 8);
  untracked.set("idle", Reason::not_supported);
  Gpu instance = gpu_with(0, {untracked});
  instance.set("memory.total", 20 * gibibyte);
  instance.set("availability", Reason::not_supported);
  Gpu split = gpu_with(0, {});
  split.mig = {instance};
  Gpu lost = gpu_with(1, {});
  lost.withdraw_moving_readings({Reason::gpu_lost});
  Moment moment = moment_at(midnight, {split, lost});
  moment.joules.clear();
  const UsageReport report{UsageKey::user, {0, 1}, {{"", 2}}, summed_by(UsageKey::user, usage_in(moment), "")};
  EXPECT_EQ(report.rows.at(0).amounts.gpu_seconds, 0.25);
  EXPECT_FALSE(report.rows.at(0).idle_seconds() || report.rows.at(0).energy());
  EXPECT_EQ(report.rows.at(1).amounts.gpu_seconds, 0.75);
  EXPECT_EQ(report.not_recorded_seconds(), 1);
}

TEST(Usage, NoNameBecomesAFormulaOrAnotherCell) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"=1+1", "'=1+1"},   {"+1", "'+1"},         {"-1", "'-1"},         {"@SUM(A1)", "'@SUM(A1)"},
      {" =1", "\"' =1\""}, {"a,=1", "\"a,=1\""},  {"a;=1", "\"a;'=1\""}, {"a\"b", "\"a\"\"b\""},
      {"\t=1", "\\x09=1"}, {"a\n=1", "a\\x0a=1"}, {"a-b", "a-b"}};
  for (const auto& [name, cell] : cases) {
    const Usage usage = usage_in(moment_at(midnight, {gpu_with(0, {process_of(1, name, 1)})}));
    const std::string csv = usage_csv({UsageKey::user, {0, 1}, {{"", 1}}, summed_by(UsageKey::user, usage, "")});
    EXPECT_EQ(lower(split(csv, '\n').at(1)), lower(cell) + ",0.000278,0.000000,1.000000,0.000028");
  }
}

TEST_F(HistoryFile, AnyPeriodHasTheUsageOfItsSecondsAndAddsUp) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test is seeded
  const Period whole{midnight - 70, midnight + hour + 70};
  std::map<Second, double> ada;
  std::vector<Moment> moments;
  for (Second time = whole.start; time < whole.end;
       time += random() % 4 == 0 ? 1 + static_cast<Second>(random() % 40) : 1) {
    const auto hers = static_cast<double>(random() % 3);
    std::vector processes{process_of(2, "bob", 1)};
    if (hers > 0) processes.push_back(process_of(1, "ada", hers));
    ada[time] = hers / (hers + 1);
    moments.push_back(moment_at(time, {gpu_with(0, processes)}));
  }
  Writer writer(path(), {});
  writer.write(moments, {});
  Reader reader(path());
  for (int trial = 0; trial < 50; ++trial) {
    const Second start = whole.start + static_cast<Second>(random() % 140);
    const Period period{start, trial % 2 == 0 ? whole.end - static_cast<Second>(random() % 140) : start + 60 + trial};
    double hers = 0;
    Second recorded = 0;
    for (auto second = ada.lower_bound(period.start); second != ada.lower_bound(period.end); ++second, ++recorded)
      hers += second->second;
    const UsageReport report = reader.usage(period, {}, UsageKey::user);
    const auto row = std::ranges::find(report.rows, Value("ada"), &UsageRow::key);
    EXPECT_NEAR(row != report.rows.end() ? row->amounts.gpu_seconds : 0, hers, 1e-6);
    EXPECT_NEAR(report.not_recorded_seconds(), static_cast<double>(period.seconds() - recorded), 1e-6);
  }
}

TEST_F(HistoryFile, AnOldPeriodEndsAtWholeMinutesButNotBeforeTheFirstSecond) {
  record({midnight + 20, midnight + 6 * minute}, Retention{.of_usage_by_the_second = minute});
  Reader reader(path());
  const UsageReport all = reader.usage(reader.extent(), {}, UsageKey::user);
  EXPECT_EQ(std::pair(all.period.start, all.not_recorded_seconds()), std::pair(midnight + 20, 0.0));
  const UsageReport part = reader.usage({midnight + 70, midnight + 130}, {}, UsageKey::user);
  EXPECT_EQ(std::pair(part.period.start, part.rows.at(0).amounts.gpu_seconds), std::pair(midnight + minute, 60.0));
}

TEST_F(HistoryFile, AUuidFollowsItsCardToAnotherIndex) {
  const auto moment = [](Second time) {
    Moment made = moment_at(time, {gpu_with(0, {process_of(1, "ada", 1)}), gpu_with(1, {process_of(2, "bob", 1)})});
    for (Gpu& gpu : made.snapshot.gpus) gpu.set("index", time < midnight + 3 ? gpu.index() : 1 - gpu.index());
    return made;
  };
  record({midnight, midnight + 5}, moment);
  Reader reader(path());
  const auto report = [&](const char* id) {
    return reader.usage(reader.extent(), reader.chosen_by(Selection(id)), UsageKey::user);
  };
  ASSERT_EQ(report("GPU-abcd0000").rows.size(), 1U);
  EXPECT_EQ(report("GPU-abcd0000").rows.at(0).amounts.gpu_seconds, 5);
  EXPECT_EQ(report("GPU-abcd0000").not_recorded_seconds(), 0);
  EXPECT_EQ(report("0").rows.at(0).amounts.gpu_seconds, 3);
  EXPECT_TRUE(fails_with(ErrorCode::no_such_gpu, "no GPU has the id", [&] { report("5"); }));
}

}  // namespace
}  // namespace gpufacts::history
