// What top shows is a function of the scene, the choices and the size, so none of this needs a terminal or a driver.
#include <regex>
#include <set>

#include "base/format.hpp"
#include "model/throttle.hpp"
#include "top/view.hpp"
#include "unit/support.hpp"

namespace gpufacts::top {
namespace {

Gpu busy_gpu(int index, int process_count) {
  Gpu gpu;
  gpu.set("index", index);
  gpu.set("state", "ok");
  gpu.set("availability", "busy");
  gpu.set("name", "NVIDIA H100 80GB HBM3");
  gpu.set("clocks_event_reasons.active", throttle::power_cap);
  struct Number {
    GpuKey key;
    double value;
  };
  constexpr auto numbers = std::to_array<Number>({
      {"utilization.gpu", 98},
      {"activity.sm", 41},
      {"activity.tensor", 23},
      {"activity.memory", 55},
      {"memory.total", 80 * gibibyte},
      {"memory.used", 64 * gibibyte},
      {"memory.free", 16 * gibibyte},
      {"memory.unattributed", gibibyte},
      {"power.draw", 642},
      {"enforced.power.limit", 700},
      {"temperature.gpu", 71},
      {"temperature.slowdown", 89},
      {"clocks.current.sm", 1755e6},
      {"pcie.rx", 2e9},
      {"pcie.tx", 1e8},
      {"nvlink.rx", 3e11},
      {"nvlink.tx", 2e11},
  });
  for (const auto& [key, number] : numbers) gpu.set(key, number);
  std::vector<Process> processes;
  for (int i = 0; i < process_count; ++i) {
    Process& process = processes.emplace_back();
    process.set("pid", 10000 + 100 * index + i);
    process.set("used_memory", (i + 1) * mebibyte);
    process.set("user", i == 1 ? "ada" : "zoe");
    process.set("started", 100.0);
    process.set("utilization.sm", i == 1 ? 90.0 : 0.0);
    process.set("idle", i == 0 ? 7200.0 : 0.0);
    process.set("seen_working", i != 0);
    process.set("age", i == 2 ? 500.0 : 5.0);
    process.set("command", i == 0 ? "python 訓練.py \x1b[2J" : "/opt/bin/Render scene");
  }
  gpu.processes = processes;
  return gpu;
}

Machine machine_of(int gpu_count, int processes_each, const std::string& host = "", double seconds_a_step = 1) {
  Watched watched;
  watched.snapshot.system.set("host.utilization.cpu", 34.0);
  for (int index = 0; index < gpu_count; ++index) watched.snapshot.gpus.push_back(busy_gpu(index, processes_each));
  Machine machine{.host = host};
  for (int step = 0; step < 21; ++step) machine.advance(watched, step * seconds_a_step);
  return machine;
}

Scene scene_of(int gpu_count, int processes_each) { return {{machine_of(gpu_count, processes_each)}}; }

std::vector<Gpu>& gpus_in(Scene& scene) { return scene.machines.front().now.snapshot.gpus; }

struct Viewer {
  Scene scene;
  int columns = 80;
  int lines = 24;
  Choices choices{};

  Viewer& type(std::u32string_view keys) {
    for (const char32_t key : keys) View(scene, choices, columns, lines).press(key, choices);
    return *this;
  }
  Viewer& press(char32_t key) { return type({&key, 1}); }

  [[nodiscard]] std::string text() const {
    std::string all;
    const View view(scene, choices, columns, lines);
    for (const Line& line : view.page()) all += line.text() + "\n";
    return all;
  }

  [[nodiscard]] std::vector<std::int64_t> pids() const {
    std::vector<std::int64_t> found;
    std::istringstream words(text());
    for (std::string word; words >> word;) {
      if (parse_integer(word).value_or(0) >= 10000) found.push_back(*parse_integer(word));
    }
    return found;
  }
};

testing::AssertionResult shows(const Viewer& viewer, std::initializer_list<std::string_view> parts) {
  const std::string text = viewer.text();
  for (const std::string_view part : parts) {
    if (!contains(text, part)) return testing::AssertionFailure() << "no \"" << part << "\" in\n" << text;
  }
  return testing::AssertionSuccess();
}

using Pids = std::vector<std::int64_t>;

TEST(TopLayout, FitsEverySize) {
  Scene troubled = scene_of(8, 2);
  gpus_in(troubled)[1].set_fault({Reason::gpu_lost});
  const Scene hosts{{{.host = "down", .trouble = "refused"}, machine_of(8, 1, "a"), machine_of(0, 0, "b")}};
  Scene replay = scene_of(8, 1);
  replay.replay = {0, true, false, std::vector(3, history::Event{.gpu = 1, .message = repeated("long ", 60)})};
  for (const Scene& scene : {scene_of(0, 0), scene_of(1, 12), troubled, hosts, replay}) {
    const Choices last{
        .gpu = 1000, .first_process = 1000, .selected = ProcessId{"", 0, Value(std::int64_t{10000}), Value(100.0)}};
    for (const int columns : {1, 2, 9, 10, 39, 80, 133, 400}) {
      for (const int lines : {1, 2, 4, 5, 9, 14, 17, 24, 31, 120}) {
        for (const Choices& choices : {last, Choices{.is_typing = true, .shows_help = true}}) {
          const Page page = layout(scene, choices, columns, lines).page;
          ASSERT_EQ(std::ssize(page), lines) << columns << "x" << lines;
          ASSERT_LE(width_of(page), columns) << columns << "x" << lines;
        }
      }
    }
    EXPECT_TRUE(layout(scene, {}, 0, 24).page.empty());
    EXPECT_TRUE(layout(scene, {}, 80, -1).page.empty());
  }
}

TEST(TopLayout, TheSmallestUsualTerminalHoldsEightGpusWithGraphsAndProcesses) {
  const Viewer viewer{scene_of(8, 1)};
  EXPECT_TRUE(shows(viewer, {"Util", "SM activity", "Tens", "64.0/80", "642/700", "1755", "power cap", "\n  7  busy",
                             "NVLink", "8 busy", "Host CPU  34%", "━", "now", "q quit"}));
  EXPECT_GE(viewer.pids().size(), 5);
}

TEST(TopLayout, AFullScreenHoldsEveryGraphAndBar) {
  const Viewer viewer{scene_of(8, 1), 200, 50};
  EXPECT_TRUE(
      shows(viewer, {"SM activity 41%", "Tensor activity 23%", "Memory bandwidth 55%", "Power 642", "Host CPU 34%",
                     "Memory used 64 GiB", "Temperature", "SM clock", "PCIe in", "Memory used, GiB"}));
  const std::regex row_with_bars(R"(\d  H100.* 41% ━.* 64.0/80 ━)");
  const std::string text = viewer.text();
  EXPECT_EQ(std::distance(std::sregex_iterator(text.begin(), text.end(), row_with_bars), {}), 8);
}

TEST(TopLayout, TheTimeAxisFollowsTheSamplesTimes) {
  EXPECT_TRUE(shows({{{machine_of(1, 0)}}, 200, 50}, {"┴-60s", "┴-40s", "┴-20s", "now"}));
  EXPECT_TRUE(shows({{{machine_of(1, 0, "", 5)}}, 200, 50}, {"┴-140s", "┴-120s", "┴-100s"}));
}

TEST(TopLayout, ATemperatureNearTheLimitIsColoured) {
  Gpu gpu = busy_gpu(0, 0);
  for (const auto& [degrees, tone] : {std::pair{71, Tone::plain}, {80, Tone::warning}, {87, Tone::bad}}) {
    gpu.set("temperature.gpu", degrees);
    EXPECT_EQ(temperature_tone(gpu), tone) << degrees;
  }
}

TEST(TopLayout, TheChosenGpuStaysInSight) {
  Viewer viewer{scene_of(16, 0), 80, 10};
  for (int index = 0; index < 16; ++index, viewer.press('j')) EXPECT_TRUE(shows(viewer, {formatted(">{:2}", index)}));
}

TEST(TopLayout, ACommandLineCannotCommandTheTerminal) {
  const Viewer viewer{scene_of(1, 1)};
  EXPECT_TRUE(shows(viewer, {"訓練.py \\x1b[2J"}));
  EXPECT_FALSE(contains(viewer.text(), "\x1b"));
}

TEST(TopKeys, ChooseAGpuAndItsProcesses) {
  Viewer viewer{scene_of(3, 1)};
  EXPECT_TRUE(shows(viewer.press(key_left), {"GPU 2: "}));
  EXPECT_TRUE(shows(viewer.type(U"19"), {"GPU 1: "}));
  EXPECT_EQ(viewer.press('g').pids(), Pids{10100});
  EXPECT_EQ(viewer.press('g').pids().size(), 3);
}

TEST(TopKeys, SortProcesses) {
  Viewer viewer{scene_of(1, 4)};
  EXPECT_EQ(viewer.pids(), (Pids{10003, 10002, 10001, 10000}));
  EXPECT_EQ(viewer.type(U"ss").pids(), (Pids{10000, 10001, 10002, 10003}));
  EXPECT_EQ(viewer.press('s').pids().at(0), 10001);
  EXPECT_EQ(viewer.press('s').pids().at(0), 10002);
  EXPECT_EQ(viewer.press('s').pids().at(0), 10001);
  EXPECT_EQ(viewer.press('s').pids().at(0), 10000);
  EXPECT_TRUE(shows(viewer, {">2h00m"}));
  EXPECT_TRUE(shows(viewer.press('s'), {"sort: memory"}));
}

TEST(TopKeys, OnlyAYesEndsTheSelectedProcess) {
  Viewer viewer{scene_of(1, 3)};
  EXPECT_TRUE(shows(viewer.type(U"x"), {"Select a process"}));
  EXPECT_TRUE(shows(viewer.press(key_down).press(key_down).press('x'), {"End 10001 of ada, Render scene?"}));
  for (const std::u32string_view keys : {U"n", U"x\n", U"xx", U"xq", U"xk", U"y"})
    EXPECT_FALSE(viewer.type(keys).choices.end_order);
  const std::optional<EndOrder> asked = viewer.type(U"xy").choices.end_order;
  EXPECT_TRUE(can_ask_to_end ? asked && asked->force == Force::ask_to_end : !asked);
  EXPECT_EQ(viewer.type(U"xK").choices.end_order->force, Force::kill);
}

TEST(TopKeys, ASelectionStaysOnItsProcessAndPassesToNoOther) {
  Viewer viewer{scene_of(1, 3)};
  EXPECT_TRUE(shows(viewer.press(key_down).type(U"ssx"), {"End 10002 "}));
  for_each_process(gpus_in(viewer.scene)[0], [](Process& process) { process.set("started", 900.0); });
  EXPECT_EQ(viewer.press('K').choices.end_order->process.number("started"), 100.0);
  EXPECT_TRUE(shows(viewer.press('x'), {"Select a process"}));
}

TEST(TopKeys, TheSelectionScrollsAndChoosesItsGpu) {
  Viewer viewer{scene_of(8, 3)};
  for (int step = 0; step < 30; ++step) viewer.press(key_down);
  EXPECT_EQ(viewer.pids().back(), 10700);
  EXPECT_TRUE(shows(viewer, {"GPU 7: "}));
}

TEST(TopKeys, AnotherHostsProcessIsNeverEnded) {
  Viewer viewer{{{machine_of(1, 1, "a")}}};
  EXPECT_TRUE(shows(viewer.press(key_down).press('x'), {"run gpufacts top on its machine"}));
  EXPECT_FALSE(viewer.press('y').choices.end_order);
}

TEST(TopKeys, AFilterTakesEveryLetterAsText) {
  Viewer viewer{scene_of(1, 3)};
  EXPECT_TRUE(shows(viewer.type(U"/rendq練"), {"No process matches"}));
  EXPECT_FALSE(viewer.choices.wants_to_quit);
  EXPECT_EQ(viewer.press(key_backspace).press(key_backspace).press('\n').pids(), (Pids{10002, 10001}));
  EXPECT_EQ(viewer.press(0x1B).pids().size(), 3);
}

TEST(TopKeys, ScrollingSkipsNoProcessAndTurnsBackAtOnce) {
  Viewer viewer{scene_of(8, 3)};
  std::set<std::int64_t> seen;
  for (int page = 0; page < 12; ++page, viewer.press(key_page_down)) {
    for (const std::int64_t pid : viewer.pids()) seen.insert(pid);
  }
  EXPECT_EQ(seen.size(), 24);
  const Pids at_the_end = viewer.pids();
  EXPECT_NE(viewer.press(key_page_up).pids(), at_the_end);
}

TEST(TopKeys, TheIntervalHasEnds) {
  Viewer viewer{scene_of(1, 0)};
  EXPECT_TRUE(shows(viewer.type(U"++++++"), {"every 10 s"}));
  EXPECT_TRUE(shows(viewer.type(U"--------"), {"every 0.25 s"}));
}

TEST(TopScene, HistoryIsBounded) {
  Machine machine = machine_of(1, 0);
  for (int step = 0; step < 1000; ++step) machine.advance(machine.now, step);
  EXPECT_EQ(machine.histories.at(0).size(), 400);
}

}  // namespace
}  // namespace gpufacts::top
