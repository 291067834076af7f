#include "views/post_mortem.hpp"

#include "report/history_report.hpp"
#include "unit/app/history_support.hpp"

namespace gpufacts::history {
namespace {

struct Night {
  EventList list{.hosts = {{"a", {midnight, midnight + day}}, {"b", {midnight, midnight + day}}}};

  Event& add(Second time, const std::string& host, int gpu, std::string_view id, Severity severity,
             const std::string& subject) {
    Event event = event_at(midnight + time, subject, severity);
    std::tie(event.id, event.host, event.gpu) = std::tuple(id, host, gpu);
    event.set_message(std::string(id) + " " + subject);
    return list.events.emplace_back(event);
  }

  void run(const std::string& job, const std::string& host, int gpu, Period period) {
    for (const auto& [id, time] :
         {std::pair(event_id::process_start, period.start), {event_id::process_end, period.end}}) {
      Event& event = add(time, host, gpu, id, Severity::info, std::to_string(100 + gpu));
      std::tie(event.user, event.job) = std::tuple("ada", job);
    }
  }

  std::string text() {
    std::ranges::stable_sort(list.events, {}, &Event::time);
    std::string all;
    for (const Line& line : post_mortem_view(list, 200)) all += line.text() + "\n";
    return all;
  }
};

TEST(PostMortem, LeadsWithTheCauseAndTellsWhatItBroughtDown) {
  Night night;
  for (Second time = 0; time < 40 * 300; time += 300) {
    night.add(time, "b", 2, event_id::throttling, Severity::warn, "thermal").seconds = 30;
    night.add(time, "b", 3, event_id::throttling, Severity::info, "power_cap");
  }
  night.add(20'000, "a", 5, event_id::gpu_lost, Severity::fail, "");
  night.add(20'001, "a", 5, event_id::xid, Severity::fail, "79");
  for (const int gpu : {0, 1, 2}) night.add(20'004, "a", gpu, event_id::check, Severity::fail, "nvlink.links");
  night.run("7", "a", 5, {100, 19'999});
  night.run("7", "b", 0, {100, 20'030});
  night.run("8", "a", 1, {100, 20'010});
  const std::string text = night.text();
  const std::vector<std::string_view> lines = split(text, '\n');
  EXPECT_EQ(lines.at(0), "1 failure and 1 warning on 2 hosts.");
  EXPECT_TRUE(lines.at(2).starts_with("FAIL") && lines.at(2).ends_with("a GPU 5  xid  xid 79")) << text;
  EXPECT_TRUE(lines.at(3).ends_with("GPU 5: gpu_lost")) << text;
  EXPECT_TRUE(lines.at(4).ends_with("GPUs 0-2: check nvlink.links")) << text;
  EXPECT_TRUE(lines.at(5).ends_with("2 processes of ada in slurm 7 ended, on 2 GPUs on 2 hosts")) << text;
  EXPECT_TRUE(contains(text, "40 times, for 20m in all")) << text;
  EXPECT_TRUE(contains(text, "Routine: 3 process starts, 3 process ends, 40 spells at the power cap.")) << text;
  EXPECT_FALSE(contains(text, "slurm 8"));
}

TEST(PostMortem, AJobsTroubleIsToldOnceAndTwoGpusFaultsStayTwo) {
  Night night;
  for (const char* host : {"a", "b"}) {
    for (int gpu = 0; gpu < 8; ++gpu) night.add(900, host, gpu, event_id::job_stuck, Severity::fail, "").job = "7";
  }
  night.add(10, "a", 0, event_id::xid, Severity::fail, "48");
  night.add(20, "a", 1, event_id::xid, Severity::fail, "79");
  night.add(5, "a", 0, event_id::not_recorded, Severity::warn, "").gpu.reset();
  night.add(8, "a", 3, event_id::memory_full, Severity::warn, "");
  const std::string text = night.text();
  EXPECT_TRUE(text.starts_with("3 failures and 2 warnings on 2 hosts.")) << text;
  EXPECT_TRUE(contains(text, "16 GPUs on 2 hosts  job_stuck")) << text;
}

TEST(PostMortem, EachFailureAndEachJobThatItEndedIsNamed) {
  Night night;
  night.add(100, "a", 1, event_id::xid, Severity::fail, "79");
  night.add(145, "a", 3, event_id::check, Severity::fail, "ecc.errors");
  night.add(0, "b", 0, event_id::memory_full, Severity::warn, "").seconds = 9000;
  for (const Second time : {1000, 5000}) {
    night.add(time, "b", 0, event_id::xid, Severity::warn, "31");
    night.run(std::to_string(time), "b", 0, {time - 500, time + 3});
    night.list.events.back().message = "job " + std::to_string(time) + " ended";
  }
  const std::string text = night.text();
  EXPECT_TRUE(text.starts_with("2 failures and 2 warnings")) << text;
  EXPECT_LT(text.find("xid 31"), text.find("job 1000 ended")) << text;
  EXPECT_LT(text.find("job 5000 ended"), text.find("memory_full")) << text;
}

TEST(PostMortem, AHostWithoutDataGetsNoAllClear) {
  Night night;
  EXPECT_TRUE(night.text().starts_with("Nothing went wrong on 2 hosts."));
  night.list.hosts[1].recorded.end -= hour;
  night.list.unread = {{"c", "no route"}};
  for (const std::string& text : {night.text(), history_report(night.list, {}, {}, {})}) {
    EXPECT_FALSE(contains(text, "Nothing went wrong"));
    EXPECT_TRUE(contains(text, "b recorded nothing after") && contains(text, "c could not be read: no route")) << text;
  }
}

TEST_F(HistoryFile, TheReportDrawsWhatChangedAndNotWhatOnlyJitters) {
  record({midnight, midnight + 420}, [](Second time) {
    Gpu gpu = gpu_with(0, {process_of(1, "ada", time < midnight + 300 ? 10 : 79)});
    gpu.set("utilization.gpu", 60 + time * 23 % 31);
    gpu.set("temperature.gpu", time == midnight + 299 ? 90 : 60);
    gpu.set("clocks.current.sm", 1980e6);
    if (time < midnight + 300) gpu.set("power.draw", 500);
    return moment_at(time, {gpu});
  });
  Night night;
  night.add(300, "a", 0, event_id::memory_full, Severity::warn, "");
  const std::string page = history_report(night.list, {{path(), "a", night.list.recorded()}}, {}, {});
  EXPECT_TRUE(contains(page, "Memory, GiB") && contains(page, "Temperature, ") && contains(page, "Power, W"));
  EXPECT_FALSE(contains(page, "Activity, %") || contains(page, "SM clock, MHz"));
  EXPECT_TRUE(contains(page, "SM clock 1980 MHz") && contains(page, "Activity (utilisation) 7"));
  EXPECT_TRUE(contains(page, ">" + local_time_of_day(wall_time_at(midnight + 240)).substr(0, 5) + "</text>"));
}

}  // namespace
}  // namespace gpufacts::history
