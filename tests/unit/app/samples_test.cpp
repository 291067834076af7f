// A sample is plain data: it survives a file, and a monitor takes it from anywhere.
#include "collect/collect.hpp"
#include "formats/sample_json.hpp"
#include "metrics/metrics.hpp"
#include "track/driver_source.hpp"
#include "unit/tracker_support.hpp"

namespace gpufacts::samples_test {

using Samples = std::vector<std::shared_ptr<const Sample>>;

class SavedSource : public track::SampleSource {
 public:
  explicit SavedSource(const std::string& lines) {
    for (const std::string_view line : split(trim(lines), '\n')) {
      samples_.push_back(std::make_shared<const Sample>(sample_from_json(parse_json(line))));
      now_ = std::max(now_, samples_.back()->clock);
    }
  }
  Samples take() override { return std::exchange(samples_, {}); }
  [[nodiscard]] double now() const override { return now_; }

 private:
  Samples samples_;
  double now_ = 0;
};

std::string line_of(const Sample& sample) { return json_text(to_json(sample), Layout::one_line) + "\n"; }

TEST(Samples, AreWrittenAndReadBackWhole) {
  play(
      "include mig\n[all]\ngpus = 3\nxids = 0.5:13 1:13 2:79 9:79\n[gpu 1]\ninclude parts/training\n[gpu 2 at "
      "0.6]\nnvmlDevice* = error 15");
  const Snapshot machine = collect({.fields = {"name", "uuid"}});
  track::Needs needs = metric_needs();
  needs.add({.interval_seconds = 0.2, .fields = FieldSet::of(Scope::process)});
  const WallTime before = wall_time();
  track::DriverSource source(machine, needs);
  pause_for(1.2);
  const Samples samples = source.take();
  ASSERT_GE(samples.size(), 6U);
  for (const auto& sample : samples) {
    EXPECT_TRUE(sample->time >= before && sample->time <= wall_time());
    for (const Sample& one : {*sample, sample->while_hung(sample->clock + 5)}) {
      EXPECT_TRUE(sample_from_json(parse_json(line_of(one))) == one) << line_of(one);
    }
  }
}

Sample sample_of(unsigned index, const std::string& uuid, double clock) {
  Sample sample{.clock = clock};
  sample.gpu.set("index", index);
  sample.gpu.set("uuid", uuid);
  sample.gpu.set("temperature.gpu", clock);
  return sample;
}

TEST(Samples, ADamagedOneNamesTheKey) {
  const std::string sound = line_of(sample_of(0, "GPU-a", 1));
  const auto fails_on = [&](const std::string& from, const std::string& to, std::string_view words) {
    std::string text = sound;
    text.replace(text.find(from), from.size(), to);
    return fails_with(ErrorCode::bad_input, words, [&] { sample_from_json(parse_json(text)); });
  };
  EXPECT_TRUE(fails_on("\"clock\"", "\"watch\"", "has no \"clock\""));
  EXPECT_TRUE(fails_on("1970-01-01", "yesterday", "sample.time must be a time"));
  EXPECT_TRUE(fails_on("gpufacts.sample", "gpufacts.run", "sample.format must be"));
  EXPECT_TRUE(fails_on("\"GPU-a\"", "7", "sample.gpu.uuid must be text"));
}

TEST(Monitor, FollowsSavedSamplesByUuid) {
  Snapshot known;
  known.gpus = {sample_of(0, "GPU-a", 0).gpu, sample_of(1, "GPU-b", 0).gpu};
  known.gpus[0].set("name", "first");
  const Sample of_a = sample_of(0, "GPU-a", 10);
  SavedSource source(line_of(of_a) + line_of(sample_of(1, "GPU-b", 11)) + line_of(sample_of(0, "GPU-b", 20)) +
                     line_of(sample_of(1, "GPU-c", 21)) + line_of(of_a.while_hung(22)));
  track::Monitor monitor(known, source);
  const std::vector<LiveGpu>& gpus = monitor.update();
  ASSERT_EQ(gpus.size(), 2U);
  EXPECT_EQ(gpus[0].gpu.text("name"), std::string("first"));
  EXPECT_TRUE(gpus[0].gpu["temperature.gpu"].is(Reason::timed_out));
  EXPECT_EQ(gpus[0].age, 12);
  EXPECT_EQ(gpus[1].gpu.index(), 1) << "two rows must not share an index";
  EXPECT_EQ(gpus[1].gpu.number("temperature.gpu"), 20.0);
  EXPECT_EQ(gpus[1].previous->clock, 11);
}

}  // namespace gpufacts::samples_test
