#include <cmath>
#include <set>

#include "base/format.hpp"
#include "model/selection.hpp"
#include "unit/support.hpp"

namespace gpufacts::model_test {

TEST(Reading, HoldsAValueOrAReason) {
  const Reading<int> missing = Missing{Reason::gpu_lost, "it needs a reset"};
  EXPECT_FALSE(missing);
  EXPECT_TRUE(missing.is(Reason::gpu_lost));
  EXPECT_EQ(missing.value_or(7), 7);
  EXPECT_TRUE(fails_with(ErrorCode::failed, "GPU lost: it needs a reset", [&] { std::ignore = *missing; }));
  EXPECT_TRUE(Reading<int>(0));
  EXPECT_TRUE(Reading<int>().is(Reason::not_read));
  static_assert(!std::is_constructible_v<bool, Reading<bool>>, "a flag that is off must not test as true");
}

TEST(Reading, ReasonsPassThroughArithmetic) {
  const Reading<int> two = 2;
  const Reading<int> denied = Reason::no_permission;
  const Reading<int> old = Reason::driver_too_old;
  EXPECT_EQ(two.map(std::negate<>()), -2);
  EXPECT_EQ(denied.map(std::negate<>()), denied);
  EXPECT_EQ(two.map([&](int) { return Reading<int>(old); }), old);
  EXPECT_EQ(combine(two, two, std::plus<>()), 4);
  EXPECT_EQ(combine(two, old, std::plus<>()), old);
  EXPECT_EQ(either(denied, two), two);
  EXPECT_EQ(either(denied, old), denied);
}

TEST(Reading, EveryReasonSurvivesBeingText) {
  for (int number = 0; number < static_cast<int>(Reason::other); ++number) {
    for (const char* detail : {"", "x", "not supported: really"}) {
      const Missing missing{static_cast<Reason>(number), detail};
      EXPECT_EQ(parse_missing(missing.text()), missing) << missing.text();
    }
  }
  EXPECT_EQ(parse_missing("not supported yet"), (Missing{Reason::other, "not supported yet"}));
}

TEST(Fields, EachNameAndAliasFindsItsOwnRow) {
  for (const Field& field : field_table) {
    EXPECT_EQ(find_field(field.scope, field.name), &field) << field.name;
    EXPECT_TRUE(field.alias.empty() || find_field(field.scope, field.alias) == &field) << field.alias;
    EXPECT_FALSE(field.label.empty() || field.help.empty() || field.group.empty()) << field.name;
  }
}

TEST(Fields, LabelsDifferWithinAGroup) {
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const Field& field : field_table) EXPECT_TRUE(seen.emplace(field.group, field.label).second) << field.name;
}

TEST(Fields, AMistypedNameGetsASuggestion) {
  EXPECT_TRUE(fails_with(ErrorCode::bad_input, "did you mean \"memory.total\"",
                         [] { field_named(Scope::gpu, "Memory.totl"); }));
  EXPECT_EQ(nearest_field_name(Scope::gpu, "qqqqqqqqqqqq"), "");
}

TEST(Record, BringsValuesToTheFieldsType) {
  Gpu gpu;
  gpu.set("power.draw", 700);
  gpu.set("sm.count", 131.9);
  gpu.set("ecc.mode.current", 1U);
  gpu.set("name", "a\xFF");
  gpu.set("peak.fp32", NAN);
  gpu.set("memory.total", 1e30);
  EXPECT_EQ(gpu["power.draw"], Value(700.0));
  EXPECT_EQ(gpu["sm.count"], Value(132L));
  EXPECT_EQ(gpu["ecc.mode.current"], Value(true));
  EXPECT_EQ(*gpu.text("name"), "a�");
  EXPECT_EQ(gpu["peak.fp32"], Reason::implausible);
  EXPECT_EQ(gpu["memory.total"], Reason::implausible);
  EXPECT_TRUE(fails_with(ErrorCode::failed, "sm.count", [&] { gpu.set("sm.count", "many"); }));
}

TEST(Record, OfferAndFillLeaveValuesAlone) {
  Gpu gpu;
  gpu.set("name", "first");
  gpu.set("uuid", Reason::gpu_lost);
  gpu.set("brand", Reason::gpu_lost);
  gpu.offer("name", "second");
  gpu.offer("brand", "Tesla");
  gpu.fill(Scope::gpu, {"name", "uuid", "serial"}, {Reason::timed_out});
  EXPECT_EQ(*gpu.text("name"), "first");
  EXPECT_EQ(*gpu.text("brand"), "Tesla");
  EXPECT_EQ(gpu["uuid"], Reason::gpu_lost);
  EXPECT_EQ(gpu["serial"], Reason::timed_out);
  EXPECT_EQ(gpu["chip"], Reason::not_read);
}

Snapshot three_gpus() {
  Snapshot snapshot;
  for (int index = 0; index < 3; ++index) {
    Gpu& gpu = snapshot.gpus.emplace_back();
    gpu.set("index", index);
    gpu.set("uuid", formatted("GPU-abcd{}000-1111", index));
    gpu.set("serial", index < 2 ? "1650000000001" : "1650000000002");
    gpu.set("pci.bus_id", formatted("00000000:3{}:00.0", index));
    Pair& pair = snapshot.pairs.emplace_back();
    pair.set("a", index / 2);
    pair.set("b", std::min(index + 1, 2));
  }
  return snapshot;
}

std::string chosen_by(std::string_view list, Snapshot snapshot = three_gpus()) {
  Selection(list).apply(snapshot);
  std::string indices;
  for (const Gpu& gpu : snapshot.gpus) indices += std::to_string(gpu.index());
  return formatted("{} with {}", indices, counted(snapshot.pairs.size(), "pair"));
}

TEST(Selection, TakesEveryKindOfId) {
  EXPECT_EQ(chosen_by("2, 0,2"), "20 with 1 pair");
  EXPECT_EQ(chosen_by("gpu-ABCD1"), "1 with 0 pairs");
  EXPECT_EQ(chosen_by("abcd2000"), "2 with 0 pairs");
  EXPECT_EQ(chosen_by("0000:31:00.0"), "1 with 0 pairs");
  EXPECT_EQ(chosen_by("1650000000001"), "01 with 1 pair");
}

TEST(Selection, SaysWhatIsWrongWithAnId) {
  EXPECT_TRUE(fails_with(ErrorCode::no_such_gpu, "3 GPUs", [] { chosen_by("3"); }));
  EXPECT_TRUE(fails_with(ErrorCode::no_such_gpu, "GPU-", [] { chosen_by("GPU-"); }));
  EXPECT_TRUE(fails_with(ErrorCode::bad_input, "give more", [] { chosen_by("GPU-abcd"); }));
  EXPECT_TRUE(fails_with(ErrorCode::bad_input, "empty item", [] { chosen_by("0,,1"); }));
  Snapshot snapshot = three_gpus();
  snapshot.gpus[1].set("uuid", Reason::gpu_lost);
  EXPECT_TRUE(fails_with(ErrorCode::gpu_lost, "may be GPU 1", [&] { chosen_by("GPU-abcd1", snapshot); }));
}

TEST(Snapshot, OnlyRealFaultsAreFailures) {
  Snapshot snapshot = three_gpus();
  snapshot.gpus[0].set_fault({Reason::no_permission});
  snapshot.problems.push_back(Problem::of(ProblemKind::cuda_failed, "", ""));
  EXPECT_EQ(failure_of(snapshot), std::nullopt);
  snapshot.gpus[1].set_fault({Reason::driver_error});
  EXPECT_EQ(failure_of(snapshot), ErrorCode::failed);
  snapshot.gpus[2].set_fault({Reason::timed_out});
  EXPECT_EQ(failure_of(snapshot), ErrorCode::gpu_lost);
  snapshot.problems.push_back(Problem::of(ProblemKind::driver_mismatch, "", ""));
  EXPECT_EQ(failure_of(snapshot), ErrorCode::driver_mismatch);
}

}  // namespace gpufacts::model_test
