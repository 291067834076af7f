#include "formats/bench_json.hpp"

#include "formats/json_object.hpp"

namespace gpufacts::bench {
namespace {

Json result_json(const Result& result) {
  JsonObject object;
  object.add("name", result.test->name);
  if (result.peer) object.add("peer", *result.peer);
  object.add("unit", symbol_of(result.test->unit))
      .add("measured", result.measured)
      .add("spread", result.spread)
      .add("peak", result.peak)
      .add("clock", result.clock)
      .add("share_at_clock", result.share_at_clock)
      .add("lower_bound", result.is_lower_bound)
      .add("verified", result.verified)
      .add_or_null("skipped", result.skipped)
      .add_or_null("error", result.error)
      .add_or_null("note", unless_empty(result.note));
  if (!result.power.is(Reason::not_read))
    object.add("power", result.power).add("work_per_joule", result.work_per_joule);
  return object.with_reasons();
}

Json gpu_results_json(const GpuResults& gpu) {
  JsonObject object;
  object.add("index", gpu.index);
  if (gpu.instance) object.add("instance", *gpu.instance);
  return object.add("name", gpu.name)
      .add_or_null("refused", gpu.refused)
      .add_or_null("hung_in", gpu.hung_in)
      .add_or_null("error", gpu.error)
      .add("results", json_array(gpu.results, result_json))
      .done();
}

}  // namespace

Json to_json(const std::vector<GpuResults>& gpus, bool was_interrupted) {
  return JsonObject("gpufacts.bench", 1)
      .add("interrupted", was_interrupted)
      .add("gpus", json_array(gpus, gpu_results_json))
      .done();
}

}  // namespace gpufacts::bench
