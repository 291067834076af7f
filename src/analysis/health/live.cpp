#include "analysis/health/live.hpp"

#include "analysis/health/xids.hpp"

namespace gpufacts::health {

std::vector<Check> judge_live(const std::vector<LiveGpu>& gpus, const Reading<std::vector<LoggedXid>>& logged_xids) {
  constexpr double minute = 60;
  Evidence evidence{.snapshot = {}, .later = Snapshot(), .seconds_between = minute, .xids = logged_xids};
  for (const LiveGpu& live : gpus) {
    Gpu& earlier = evidence.snapshot.gpus.emplace_back(live.gpu);
    if (!live.previous || live.gpu.fault()) continue;
    Gpu& later = evidence.later->gpus.emplace_back(live.gpu);
    later.keep_only(FieldSet(fields_read_twice).add({"index"}));
    // Counters are read seldom and grow slowly, so they are held against a minute ago.
    for (const auto& entry : later.entries()) {
      const bool is_counter = entry.field->unit == Unit::number;
      earlier.put(*entry.field, (is_counter ? live.oldest : live.previous)->gpu.get(*entry.field));
    }
  }

  std::vector<Check> checks;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    for (Check& check : judge_gpu(evidence.snapshot.gpus[i], evidence)) {
      if (check.id == "xid") check = {gravest({check, judge_xid_events(gpus[i].sample->xids())}), check.id, check.gpu};
      // What a faulty GPU last said is no ground for a pass.
      if (check.verdict == Verdict::pass && gpus[i].gpu.fault()) check.verdict = Verdict::skip;
      checks.push_back(std::move(check));
    }
  }
  return checks;
}

}  // namespace gpufacts::health
