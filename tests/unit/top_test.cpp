// What top shows is a function of the scene, the choices and the size, so none of this needs a terminal or a driver.
#include <set>

#include "base/format.hpp"
#include "model/throttle.hpp"
#include "support.hpp"
#include "top/layout.hpp"

namespace gpufacts::top {
namespace {

LiveGpu busy_gpu(int index, int process_count) {
  Gpu gpu;
  gpu.set("index", index);
  gpu.set("state", "ok");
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
    process.set("age", i == 2 ? 500.0 : 5.0);
    process.set("command", i == 0 ? "python 訓練.py \x1b[2J" : "/opt/bin/Render scene");
  }
  gpu.processes = processes;
  return {std::make_shared<const Sample>(), gpu};
}

Scene scene_of(int gpu_count, int processes_each) {
  std::vector<LiveGpu> gpus;
  for (int index = 0; index < gpu_count; ++index) gpus.push_back(busy_gpu(index, processes_each));
  Scene scene;
  for (int step = 0; step < 5; ++step) scene.advance(gpus);
  return scene;
}

struct Viewer {
  Scene scene;
  int columns = 80;
  int lines = 24;
  Choices choices{};

  Viewer& type(std::u32string_view keys) {
    for (const char32_t key : keys) choices.press(key, scene, layout(scene, choices, columns, lines).processes);
    return *this;
  }
  Viewer& press(char32_t key) { return type({&key, 1}); }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const Line& line : layout(scene, choices, columns, lines).page) all += line.text() + "\n";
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
  troubled.gpus[1].gpu.set_fault({Reason::gpu_lost});
  for (const Scene& scene : {scene_of(0, 0), scene_of(1, 12), troubled}) {
    const Choices last{.gpu = std::max<std::size_t>(scene.gpus.size(), 1) - 1, .first_process = 1000};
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
  EXPECT_TRUE(shows(viewer, {"Util", "SM", "Tens", "DRAM", "64.0/80", "642/700", "1755", "power cap", "\n  7  ",
                             "NVLink", "PCIe", "Power 642", "█", "q quit"}));
  EXPECT_GE(viewer.pids().size(), 3);
}

TEST(TopLayout, AFullScreenHoldsEveryGraph) {
  EXPECT_TRUE(shows({scene_of(1, 3), 200, 60}, {"SM activity", "Tensor activity", "Memory activity", "Power ",
                                                "Utilisation", "Memory used", "Temperature", "SM clock", "PCIe in"}));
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
  EXPECT_TRUE(shows(viewer.press(key_up), {"GPU 2: "}));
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
  EXPECT_TRUE(shows(viewer.press('s'), {"sort: memory"}));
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
  Scene scene = scene_of(1, 0);
  for (int step = 0; step < 1000; ++step) scene.advance(scene.gpus);
  EXPECT_EQ(scene.histories.at(0).size(), 600);
}

}  // namespace
}  // namespace gpufacts::top
