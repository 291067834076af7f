// Which events follow from what the recorder sees, and which of them reach a user's command.
#include "events/alarm_filter.hpp"
#include "events/check_events.hpp"
#include "events/gpu_events.hpp"
#include "events/process_events.hpp"
#include "events/xid_events.hpp"
#include "history/redaction.hpp"
#include "model/throttle.hpp"
#include "unit/app/history_support.hpp"

namespace gpufacts::events {
namespace {

using namespace history;
using Texts = std::vector<std::string>;

/// The last version of each, as "SECOND: MESSAGE", with "+SECONDS" after the second of one that lasted.
Texts as_stored(const std::vector<Event>& told) {
  Texts texts;
  for (auto event = told.begin(); event != told.end(); ++event) {
    if (std::any_of(event + 1, told.end(), [&](const Event& later) { return later.is_version_of(*event); })) continue;
    const std::string length = event->seconds ? "+" + std::to_string(std::lround(*event->seconds)) : "";
    texts.push_back(std::to_string(second_of(event->time)) + length + ": " + event->message);
  }
  return texts;
}

template <class Watch>
std::vector<Event> watched(Watch watch, Second seconds, const std::function<Gpu(Second)>& gpu_at) {
  std::vector<Event> events;
  for (Second time = 0; time < seconds; ++time) watch.see(moment_at(time), gpu_at(time), events);
  return events;
}

Gpu failing(Reason reason) {
  Gpu gpu = gpu_with(0, {});
  gpu.withdraw_moving_readings({reason});
  return gpu;
}

TEST(Events, ASpellOfThrottlingOutlastsShortBreaksAndATouchOfTheCapIsNone) {
  const auto gpu_at = [](Second time) {
    Gpu gpu = gpu_with(0, {});
    const bool is_capped = (time < 20 && time % 2 == 0) || time == 100;
    const std::uint64_t heat = throttle::thermal_slowdown | throttle::hardware_slowdown;
    gpu.set("clocks_event_reasons.active", time == 150 ? heat : is_capped ? throttle::power_cap : throttle::idle);
    return gpu;
  };
  EXPECT_EQ(as_stored(watched(GpuEvents(), 200, gpu_at)),
            (Texts{"0+19: Throttled by its power cap, 53% of the time", "150+1: Throttled by heat"}));
}

TEST(Events, OnlyALongHangIsAFailure) {
  const auto hung_for = [](Second seconds) {
    return watched(GpuEvents(), 100,
                   [=](Second time) { return time < seconds ? failing(Reason::timed_out) : gpu_with(0, {}); });
  };
  EXPECT_EQ(std::ranges::count(hung_for(4), Severity::fail, &Event::severity), 0);
  EXPECT_GT(std::ranges::count(hung_for(90), Severity::fail, &Event::severity), 0);
  for (const Event& event : hung_for(90)) EXPECT_EQ(!event.advice.empty(), event.severity == Severity::fail);
  EXPECT_EQ(as_stored(hung_for(90)), (Texts{"0+90: The GPU stopped answering", "90: The GPU answers again after 1m"}));
  EXPECT_TRUE(watched(GpuEvents(), 3, [](Second) { return failing(Reason::suspended); }).empty());
}

TEST(Events, AProcessEndsOnlyWhenAListLacksItOrItsPidIsAnothers) {
  const auto gpu_at = [](Second time) {
    Process process = process_of(7, time < 6 ? "ada" : "bob", time == 2 ? 79 : 10);
    process.set("started", time < 6 ? 1 : 2);
    return time == 3 ? failing(Reason::gpu_lost) : time < 1 || time > 19 ? gpu_with(0, {}) : gpu_with(0, {process});
  };
  EXPECT_EQ(as_stored(watched(ProcessEvents(900), 22, gpu_at)),
            (Texts{"1: 7 (python) of ada started",
                   "6: 7 (python) of ada ended after 5s; it held up to 79 GiB, and the memory was full at its end",
                   "6: 7 (python) of bob started", "20: 7 (python) of bob ended after 14s; it held up to 10 GiB"}));
}

TEST(Events, ManyIdleHoldersAreToldSeldomAndEndWithTheirWholeLengths) {
  ProcessEvents watch(10);
  std::vector<Event> events;
  for (Second time = 0; time <= 47; ++time) {
    std::vector<Process> processes;
    for (int pid = time <= 43 ? 1 : 2; pid <= 80; ++pid)
      processes.push_back(process_of(pid, "ada", 1, static_cast<double>(time)));
    watch.see(moment_at(time), gpu_with(0, processes), events);
  }
  watch.finish(events);
  std::erase_if(events, [](const Event& event) { return event.id != event_id::idle_holder; });
  EXPECT_LE(events.size(), 80U * 6);
  const Texts stored = as_stored(events);
  EXPECT_EQ(std::ranges::count_if(stored, [](const std::string& text) { return text.starts_with("10+33:"); }), 1);
  EXPECT_EQ(std::ranges::count_if(stored, [](const std::string& text) { return text.starts_with("10+37:"); }), 79);
}

TEST(Events, AnIdleHolderIsNotTheHelperOfAWorkingJob) {
  const auto gpu_at = [](Second time) {
    const auto idle = static_cast<double>(time);
    return gpu_with(0, {process_of(1, "ada", 9), process_of(2, "ada", 1, idle), process_of(3, "bob", 5, idle)});
  };
  std::vector<Event> events = watched(ProcessEvents(60), 70, gpu_at);
  std::erase_if(events, [](const Event& event) { return event.id != event_id::idle_holder; });
  EXPECT_EQ(as_stored(events), Texts{"60+9: 3 (python) of bob has held 5 GiB without work for 1m"});
}

class XidsOfAGpu : public testing::Test {
 protected:
  void see(Second time, const XidCounts& counts, const std::vector<LogEvent>& lines = {}) {
    const LiveGpu live{std::make_shared<const Sample>(Sample{.xid_counts = counts}), gpu_with(0, {})};
    const auto processes = [] { return std::vector{process_of(1, "ada", 1), process_of(2, "bob", 1)}; };
    xids.see(moment_at(time), live, lines, processes, events);
  }
  static LogEvent line(int code, const char* pid, const char* address = "0000:10:00.0") {
    return {
        .code = code, .address = PciAddress::parse(address)->without_function(), .pid = pid, .process_name = "a.out"};
  }
  XidEvents xids;
  std::vector<Event> events;
};

TEST_F(XidsOfAGpu, ALaterLineOfTheLogNamesTheProcess) {
  see(1, {{31, 1}});
  EXPECT_EQ(as_stored(events), Texts{"1: Xid 31 (page fault); on the GPU were 1 (python) of ada, 2 (python) of bob"});
  see(9, {{31, 1}}, {line(31, "1", "0000:99:00.0"), line(31, "2")});
  EXPECT_EQ(as_stored(events), Texts{"1: Xid 31 (page fault), from 2 (python) of bob"});
  EXPECT_EQ(std::pair(events.back().user, events.back().severity), std::pair(std::string("bob"), Severity::warn));
}

TEST_F(XidsOfAGpu, EitherSourceMayComeFirstOrAloneAndAStormIsOneEventASecond) {
  see(1, {}, {line(31, "77")});
  see(2, {{31, 1}});
  see(50, {{31, 501}});
  see(55, {{31, 501}}, std::vector(40, line(31, "1")));
  EXPECT_EQ(as_stored(events), (Texts{"1: Xid 31 (page fault), from 77 (a.out)",
                                      "50: Xid 31 (page fault), 500 times, from 1 (python) of ada"}));
}

TEST_F(XidsOfAGpu, NoSummaryNamesAnybody) {
  see(1, {{31, 1}});
  see(9, {{31, 1}}, {line(31, "2")});
  const auto gpu_at = [](Second time) {
    return time < 70 ? gpu_with(0, {process_of(7, "ada", 79, static_cast<double>(time))}) : gpu_with(0, {});
  };
  std::ranges::copy(watched(ProcessEvents(60), 71, gpu_at), std::back_inserter(events));
  std::ranges::copy(watched(GpuEvents(), 71, gpu_at), std::back_inserter(events));
  Redactor redactor(true);
  hide_in(events, redactor);
  EXPECT_EQ(as_stored(events),
            (Texts{"1: Xid 31 (page fault); process 2", "0: Process 7 was already running",
                   "60+9: Process 7 has held 79 GiB without work for 1m",
                   "70: Process 7 ended after over 1m; it held up to 79 GiB, and the memory was full at its end",
                   "0+70: Memory ran full, with 1 GiB left; process 7 held 79 GiB"}));
}

TEST(Events, OnlyLinesFromAfterTheFirstReadingAreNew) {
  NewLogLines lines;
  KernelLog log{{{.code = 13, .seconds_after_boot = 5}}};
  EXPECT_TRUE(lines.in(log).empty());
  log.events.push_back({.code = 79, .seconds_after_boot = 6});
  EXPECT_EQ(lines.in(log).at(0).code, 79);
  EXPECT_TRUE(lines.in(log).empty());
}

TEST(Events, ACheckIsToldWhenItsVerdictChangesAndASkipIsNoChange) {
  CheckEvents checks;
  std::vector<Event> events;
  for (Second time = 0;
       const health::Ruling& ruling : {health::pass("40"), health::warn("85", ""), health::skip("lost"),
                                       health::warn("86", ""), health::fail("95", ""), health::pass("50")})
    checks.see(moment_at(time++), {{ruling, "temperature", 0}}, events);
  EXPECT_EQ(as_stored(events), (Texts{"1+2: Check temperature warns: 85", "4+0: Check temperature fails: 95",
                                      "5: Check temperature passes again: 50"}));
}

Event alarm(std::string_view id, const std::string& subject, Severity severity, Second time) {
  return {.time = wall_time_at(time), .id = std::string(id), .subject = subject, .gpu = 0, .severity = severity};
}

Texts subjects_taken(AlarmFilter& filter, double now) {
  Texts subjects;
  while (const auto next = filter.take(now)) subjects.push_back(next->event.subject);
  return subjects;
}

TEST(AlarmFilter, AnEventPassesOnceAndItsKindOnceInFiveMinutes) {
  AlarmFilter filter;
  filter.add(alarm(event_id::memory_full, "", Severity::warn, 0), 0);
  filter.add(alarm(event_id::xid, "79", Severity::fail, 0), 0);
  filter.add(alarm(event_id::check, "xid", Severity::fail, 1), 1);
  for (int now = 0; now < 290; ++now) filter.add(alarm(event_id::gpu_lost, "lost", Severity::fail, 0), now);
  filter.add(alarm(event_id::xid, "79", Severity::fail, 290), 290);
  EXPECT_EQ(subjects_taken(filter, 290), (Texts{"79", "lost"}));
  filter.add(alarm(event_id::gpu_lost, "lost", Severity::fail, 0), 400);
  filter.add(alarm(event_id::xid, "79", Severity::fail, 400), 400);
  EXPECT_EQ(subjects_taken(filter, 400), Texts{"79"});
}

TEST(AlarmFilter, ManyWarningsArePacedAndHoldNoFailureBack) {
  AlarmFilter filter;
  for (int pid = 0; pid < 70; ++pid)
    filter.add(alarm(event_id::idle_holder, std::to_string(pid), Severity::warn, 0), 0);
  EXPECT_EQ(filter.take(0).value().skipped, 6);
  EXPECT_EQ(subjects_taken(filter, 0).size(), 15U);
  filter.add(alarm(event_id::xid, "79", Severity::fail, 1), 1);
  EXPECT_EQ(subjects_taken(filter, 1), Texts{"79"});
  EXPECT_EQ(subjects_taken(filter, 121), (Texts{"16", "17"}));
}

}  // namespace
}  // namespace gpufacts::events
