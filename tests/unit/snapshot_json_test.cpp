#include <rapidcheck.h>

#include "formats/snapshot_file.hpp"
#include "formats/snapshot_json.hpp"
#include "unit/support.hpp"

namespace gpufacts::snapshot_json_test {

std::string version_1() { return contents_of(PROJECT_ROOT "/tests/data/snapshot-v1.json"); }

std::string with_gpus(const std::string& gpus, const std::string& more = "") {
  return R"({"format": "gpufacts.snapshot", "version": 1, "gpus": )" + gpus + more + "}";
}

Snapshot written_and_read(const Snapshot& snapshot) {
  return snapshot_from_json(parse_json(json_text(to_json(snapshot))));
}

int below(int end) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, end)); }

Reading<Value> any_reading(Type type) {
  const auto text = [] { return valid_utf8(*rc::gen::arbitrary<std::string>()); };
  if (below(4) == 0) return Missing{static_cast<Reason>(below(static_cast<int>(Reason::other))), text()};
  if (type == Type::flag) return Value(below(2) == 1);
  if (type == Type::integer) return Value(*rc::gen::arbitrary<std::int64_t>());
  return type == Type::real ? Value(*rc::gen::arbitrary<double>()) : Value(text());
}

template <class Row>
Row any_record() {
  std::vector<const Field*> fields;
  for (const Field& field : field_table) {
    if (field.scope == Row::scope) fields.push_back(&field);
  }
  Row row;
  for (int left = below(8); left > 0; --left) {
    const Field& field = *fields[static_cast<std::size_t>(below(static_cast<int>(fields.size())))];
    row.put(field, any_reading(field.type()));
  }
  return row;
}

Gpu any_gpu(int index) {
  auto gpu = any_record<Gpu>();
  gpu.set("index", index);
  if (below(2) == 0) gpu.processes = std::vector{any_record<Process>()};
  if (below(4) == 0) gpu.processes = Reason::no_permission;
  return gpu;
}

TEST(SnapshotJson, ARoundTripLosesNothing) {
  EXPECT_TRUE(rc::check([] {
    Snapshot snapshot;
    snapshot.system = any_record<System>();
    for (int index = below(3); index > 0; --index) snapshot.gpus.emplace_back(any_gpu(index)).mig = {any_gpu(5)};
    snapshot.pairs = {any_record<Pair>()};
    snapshot.pairs[0].set("a", 1);
    snapshot.pairs[0].set("b", 2);
    snapshot.other_devices = {any_record<OtherDevice>()};
    snapshot.problems = {Problem::of(ProblemKind::cuda_failed, *rc::gen::arbitrary<std::string>(), "advice")};
    RC_ASSERT(written_and_read(snapshot) == snapshot);
  }));
}

TEST(SnapshotJson, Version1StaysReadable) {
  const Snapshot snapshot = parse_snapshot(version_1());
  ASSERT_EQ(snapshot.gpus.size(), 2U);
  const Gpu& gpu = snapshot.gpus[0];
  EXPECT_EQ(*snapshot.system.text("driver_version"), "580.178.04");
  EXPECT_EQ(gpu.integer("memory.total"), 85520809984);
  EXPECT_EQ(gpu.number("power.draw"), 91.471);
  EXPECT_EQ(gpu["fan.speed"], Reason::not_supported);
  EXPECT_EQ(gpu["uuid"], Reason::not_in_file);
  EXPECT_EQ(gpu.processes->at(0).integer("pid"), 1251);
  EXPECT_EQ(snapshot.gpus[1]["utilization.gpu"], unsupported("MIG is on"));
  EXPECT_EQ(*snapshot.gpus[1].mig.at(0).text("mig.profile"), "1g.10gb");
  EXPECT_EQ(*snapshot.pairs.at(0).text("path"), "NV18");
  EXPECT_EQ(*snapshot.other_devices.at(0).text("vendor"), "Intel");
  EXPECT_TRUE(gpu.unknown_keys.empty());
}

TEST(SnapshotJson, ALaterReleasesKeysAndReasonsAreKept) {
  const Snapshot snapshot = parse_snapshot(with_gpus(R"([{"index": 0, "new": [18446744073709551615, {"x": null}],
      "name": null, "newer": null, "unavailable": {"name": "eaten by moths", "newer": "no data"}}])",
                                                     R"(, "racks": 3)"));
  const std::string text = json_text(to_json(snapshot), Layout::one_line);
  for (const char* kept : {R"("new": [18446744073709551615, {"x": null}])", R"("name": "eaten by moths")",
                           R"("newer": null)", R"("newer": "no data")", R"("racks": 3)"}) {
    EXPECT_TRUE(contains(text, kept)) << kept;
  }
}

TEST(SnapshotJson, NumbersMayHaveBeenRewritten) {
  const Snapshot snapshot = parse_snapshot(with_gpus(R"([{"index": 0.0, "memory.total": 8.5e10, "power.draw": 700}])"));
  EXPECT_EQ(snapshot.gpus.at(0).integer("memory.total"), 85'000'000'000);
  EXPECT_EQ(snapshot.gpus.at(0)["power.draw"], Value(700.0));
}

TEST(SnapshotJson, ByteOrderMarksAndUtf16AreRead) {
  std::string little;
  std::string big;
  for (const char letter : version_1()) {
    little += {letter, '\0'};
    big += {'\0', letter};
  }
  const Snapshot plain = parse_snapshot(version_1());
  for (const std::string& bytes : {"\xEF\xBB\xBF" + version_1(), "\xFF\xFE" + little, "\xFE\xFF" + big, little, big}) {
    EXPECT_TRUE(parse_snapshot(bytes) == plain);
  }
}

TEST(SnapshotJson, ABadFileIsRefusedWithItsCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {" \n", "empty"},
      {"index, name", "not a gpufacts snapshot"},
      {"{}", "no \"format\""},
      {R"({"format": "gpufacts.run"})", "gpufacts.run"},
      {R"({"format": "gpufacts.snapshot", "version": 2})", "upgrade"},
      {R"({"format": "gpufacts.snapshot", "version": "1"})", "version must be"},
      {R"({"format": "gpufacts.snapshot", "version": 1})", "no \"gpus\""},
      {version_1().substr(0, 200), "cut off"},
      {with_gpus("[],"), "bad JSON"},
      {with_gpus("{}"), "gpus must be a list"},
      {with_gpus("[1]"), "gpus[0] must be an object"},
      {with_gpus("[{}]"), "needs an index"},
      {with_gpus(R"([{"index": 0}, {"index": 0}])"), "gpus[1] repeats"},
      {with_gpus(R"([{"index": 0, "index": 1}])"), "gpus[0].index appears twice"},
      {with_gpus("[]", R"(, "later": [1, {"a": 0, "b": 0, "a": 0}])"), "later[1].a appears twice"},
      {with_gpus(R"([{"index": 0, "name": 7}])"), "gpus[0].name must be text"},
      {with_gpus(R"([{"index": 0, "memory.total": 1.5}])"), "memory.total must be a whole number"},
      {with_gpus(R"([{"index": 0, "power.draw": 1e999}])"), "bad JSON"},
      {with_gpus(R"([{"index": 0, "unavailable": {"name": 3}}])"), "unavailable.name must be text"},
      {with_gpus(R"([{"index": 0, "mig": [{"mig": [{}]}]}])"), "cannot hold instances"},
      {with_gpus("[]", R"(, "pairs": [{"a": 0}])"), "indices a and b"},
      {with_gpus(std::string(100'000, '[')), "nested"},
  };
  for (const auto& test : cases) {
    EXPECT_TRUE(fails_with(ErrorCode::bad_input, test.second, [&] { parse_snapshot(test.first); })) << test.second;
  }
}

TEST(SnapshotJson, ADamagedFileIsRefusedOrReadForGood) {
  EXPECT_TRUE(rc::check([] {
    std::string bytes = version_1();
    const auto place = static_cast<std::size_t>(below(static_cast<int>(bytes.size())));
    bytes.replace(place, static_cast<std::size_t>(below(4)), 1,
                  *rc::gen::elementOf(std::string("09-.e\"\\{}[], \xFF")));
    try {
      const Snapshot snapshot = snapshot_from_json(parse_json(bytes));
      RC_ASSERT(written_and_read(snapshot) == snapshot);
    } catch (const Error& error) {
      RC_ASSERT(error.code() == ErrorCode::bad_input);
    }
  }));
}

TEST(SnapshotJson, TextIsWrittenAsPrintableAscii) {
  EXPECT_EQ(json_text(Json{Value("\x1B[2J\u009B\u202E\x7F\"")}), R"("\u001b[2J\u009b\u202e\u007f\"")");
}

}  // namespace gpufacts::snapshot_json_test
