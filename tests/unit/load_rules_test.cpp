#include "analysis/health/load_rules.hpp"

#include "unit/support.hpp"

namespace gpufacts::load_rules_test {
using bench::LoadedGpu;
using bench::Outcome;
using health::Verdict;
using enum Verdict;

/// A load test that two GPUs came through, for a case to spoil the first.
struct Trial {
  bench::LoadTest test{{}, false, 60};
  Snapshot before;
  Snapshot after;

  Trial() {
    for (const int index : {0, 1}) {
      Gpu& state = before.gpus.emplace_back();
      state.set("index", index);
      state.set("name", "H100");
      for (const GpuKey key : std::to_array<GpuKey>({"ecc.errors.uncorrected.volatile.total", "pcie.replays",
                                                     "ecc.errors.corrected.volatile.total", "nvlink.errors"}))
        state.set(key, 0);
      for (const GpuKey key : {GpuKey("pcie.link.gen.current"), GpuKey("pcie.link.gen.max")}) state.set(key, 5);
      for (const GpuKey key : {GpuKey("pcie.link.width.current"), GpuKey("pcie.link.width.max")}) state.set(key, 16);
      state.set("clocks_event_reasons.active", 0x4);
      state.set("clocks.max.sm", 1980e6);

      bench::Result result{
          .test = bench::tests.data(), .verified = true, .measured = 60e12, .peak = 67e12, .share_at_clock = 98.0};
      result.clock = 1700e6;
      result.sms.paces = {{0, 1.0}, {1, 0.97}};
      LoadedGpu gpu{{.index = index, .name = "H100", .results = {result}}, Outcome{}, {1e9, 4, 0}, Outcome{}};
      gpu.burn = {result, 60};
      gpu.under_load = {{state, state}};
      gpu.recording.xid_counts = std::map<int, std::uint64_t>{};
      test.gpus.push_back(gpu);
    }
    after = before;
  }

  LoadedGpu& gpu() { return test.gpus.front(); }
  bench::Result& benchmark() { return gpu().benchmarks.results.front(); }
  void is_slow_as(const char* name) {
    before.gpus.front().set("name", name);
    benchmark().share_at_clock = 20.0;
  }
  /// Early in the load, and gone by its end.
  void saw(GpuKey key, int first, int second) {
    std::array<Gpu, 2> samples = gpu().under_load.front();
    samples[0].set(key, first);
    samples[1].set(key, second);
    gpu().under_load.insert(gpu().under_load.begin(), samples);
  }
  [[nodiscard]] std::vector<health::Check> checks() const { return health::judge_load(test, before, after); }
};

TEST(LoadRules, SoundGpusPassThemAll) {
  const std::vector<health::Check> checks = Trial().checks();
  EXPECT_EQ(checks.size(), 25U);
  for (const health::Check& check : checks) EXPECT_EQ(check.verdict, pass) << check.id << ": " << check.evidence;
}

TEST(LoadRules, ASlowMajorityDoesNotSetTheStandard) {
  Trial trial;
  trial.gpu().burn.result.measured = 30e12;
  trial.test.gpus.insert(trial.test.gpus.end(), 2, LoadedGpu(trial.gpu()));
  EXPECT_EQ(health::shares_of_siblings(trial.gpu(), trial.test).at(std::string(health::sustained_load)), 0.5);
}

TEST(LoadRules, EachFiresWhenItShould) {
  struct Case {
    std::string_view id;
    Verdict verdict;
    void (*spoil)(Trial&);
  };
  const std::vector<Case> cases{
      {"load", warn, [](Trial& t) { t.test.was_interrupted = true; }},
      {"load", warn, [](Trial& t) { t.gpu().benchmarks.refused = "busy"; }},
      {"load.benchmarks", fail, [](Trial& t) { t.benchmark().error = "wrong"; }},
      {"load.benchmarks", fail, [](Trial& t) { t.benchmark().share_at_clock = 40.0; }},
      {"load.benchmarks", warn, [](Trial& t) { t.benchmark().share_at_clock = 70.0; }},
      {"load.benchmarks", warn, [](Trial& t) { t.benchmark().measured = 20e12; }},
      {"load.benchmarks", warn, [](Trial& t) { t.is_slow_as("NVIDIA H800"); }},
      {"load.benchmarks", pass, [](Trial& t) { t.is_slow_as("NVIDIA CMP 170HX"); }},
      {"load.siblings", fail, [](Trial& t) { t.gpu().burn.result.measured = 30e12; }},
      {"load.memory", fail, [](Trial& t) { t.gpu().memory.wrong_words = 1; }},
      {"load.memory", fail,
       [](Trial& t) {
         t.gpu().memory_outcome = Outcome{Outcome::hung, "patterns"};
       }},
      {"load.memory", skip, [](Trial& t) { t.gpu().memory.bytes = 0; }},
      {"load.sustained", fail, [](Trial& t) { t.gpu().burn.result.error = "wrong"; }},
      {"load.sustained", fail,
       [](Trial& t) {
         t.gpu().burn_outcome = Outcome{Outcome::hung, "load"};
       }},
      {"load.sustained", fail,
       [](Trial& t) {
         t.gpu().burn_outcome = Outcome{Outcome::failed, "error 719"};
       }},
      {"load.sustained", skip, [](Trial& t) { t.gpu().burn_outcome = Outcome{Outcome::interrupted}; }},
      {"load.clocks", skip, [](Trial& t) { t.gpu().burn.result.clock = 900e6; }},
      {"load.clocks", warn,
       [](Trial& t) {
         t.gpu().burn.result.clock = 900e6;
         t.gpu().under_load.front()[1].set("clocks_event_reasons.active", 0);
       }},
      {"load.sms", warn, [](Trial& t) { t.benchmark().sms.paces[1] = 0.85; }},
      {"load.siblings", warn, [](Trial& t) { t.gpu().burn.result.measured = 53e12; }},
      {"load.siblings", pass, [](Trial& t) { t.gpu().burn.result.measured = 55e12; }},
      {"load.xid", fail,
       [](Trial& t) {
         t.gpu().recording.xid_counts = std::map<int, std::uint64_t>{{79, 1}};
       }},
      {"load.xid", skip, [](Trial& t) { t.gpu().recording.xid_counts = Reason::not_supported; }},
      {"load.ecc", fail, [](Trial& t) { t.after.gpus[0].set("ecc.errors.uncorrected.volatile.total", 1); }},
      {"load.ecc", pass, [](Trial& t) { t.after.gpus[0].set("ecc.errors.corrected.volatile.total", 9); }},
      {"load.ecc", skip, [](Trial& t) { t.after = {}; }},
      {"load.replays", warn, [](Trial& t) { t.after.gpus[0].set("pcie.replays", 100); }},
      {"load.nvlink", warn, [](Trial& t) { t.after.gpus[0].set("nvlink.errors", 1); }},
      {"load.pcie", warn, [](Trial& t) { t.saw("pcie.link.gen.current", 3, 3); }},
      {"load.pcie", warn, [](Trial& t) { t.saw("pcie.link.width.current", 8, 8); }},
      {"load.throttling", fail, [](Trial& t) { t.saw("clocks_event_reasons.active", 0x88, 0x88); }},
      {"load.throttling", pass, [](Trial& t) { t.saw("clocks_event_reasons.active", 0x88, 0x4); }},
      {"load.throttling", warn, [](Trial& t) { t.gpu().hot_seconds = 10.0; }},
  };
  for (const Case& one : cases) {
    Trial trial;
    one.spoil(trial);
    const std::vector<health::Check> checks = trial.checks();
    const auto check = std::find_if(checks.begin(), checks.end(), [&](const auto& c) { return c.id == one.id; });
    ASSERT_NE(check, checks.end()) << one.id;
    EXPECT_EQ(name_of(check->verdict), name_of(one.verdict)) << one.id << ": " << check->evidence;
    EXPECT_EQ(check->advice.empty(), one.verdict <= pass) << one.id;
  }
}

}  // namespace gpufacts::load_rules_test
