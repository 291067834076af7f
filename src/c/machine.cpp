#include "api/examine.hpp"
#include "base/text.hpp"
#include "bench/suite.hpp"
#include "c/boundary.hpp"
#include "collect/collect.hpp"
#include "formats/bench_json.hpp"
#include "formats/check_json.hpp"
#include "formats/snapshot_file.hpp"
#include "formats/snapshot_json.hpp"

namespace gpufacts::c {
namespace {

Request request_about(const char* gpus, const FieldSet& fields) {
  return {.fields = fields, .selection = gpus != nullptr ? Selection(gpus) : Selection()};
}

bench::Watcher watcher_for(gpufacts_progress progress, void* context) {
  return [=](const std::string& activity, double done) {
    return progress == nullptr || progress(activity.c_str(), done, context) != 0;
  };
}

std::optional<double> optional_seconds(double seconds) {
  if (!(seconds >= 0 && seconds <= 604800)) throw Error(ErrorCode::bad_input, "the seconds must be from 0 to 604800");
  return seconds > 0 ? std::optional(seconds) : std::nullopt;
}

}  // namespace

extern "C" {

gpufacts_status gpufacts_snapshot(const char* fields, const char* gpus, double timeout_seconds,
                                  gpufacts_result** result) {
  return create(result, [&] {
    Request request = request_about(gpus, fields == nullptr ? FieldSet::all_but(live) : FieldSet::of(Scope::system));
    for (const std::string_view name : fields != nullptr ? split(fields, ',') : std::vector<std::string_view>())
      request.fields.add(fields_called(trim(name)));
    if (timeout_seconds != 0) request.timeout_seconds = checked_timeout(timeout_seconds);
    return to_json(collect(request));
  });
}

gpufacts_status gpufacts_load(const char* path, gpufacts_result** result) {
  return create(result, [&] { return to_json(path != nullptr ? load_snapshot(path) : demo_snapshot()); });
}

gpufacts_status gpufacts_check(const char* gpus, int expected_gpus, double load_seconds, int even_if_busy,
                               gpufacts_progress progress, void* context, gpufacts_result** result) {
  return create(result, [&] {
    if (expected_gpus < 0) throw Error(ErrorCode::bad_input, "the expected number of GPUs cannot be negative");
    health::Options options{.request = request_about(gpus, {}),
                            .load_seconds = optional_seconds(load_seconds),
                            .even_if_busy = even_if_busy != 0};
    if (expected_gpus > 0) options.expected_gpus = expected_gpus;
    return to_json(examine(options, watcher_for(progress, context)).checks);
  });
}

gpufacts_status gpufacts_bench(const char* gpus, const char* tests, double sustain_seconds, int even_if_busy,
                               gpufacts_progress progress, void* context, gpufacts_result** result) {
  return create(result, [&] {
    bench::Plan plan = bench::Plan::of_every_test();
    if (tests != nullptr) plan.tests = bench::tests_named(tests);
    plan.sustain_seconds = optional_seconds(sustain_seconds);
    const Snapshot snapshot = collect(request_about(gpus, bench::target_fields()));
    throw_if_driver_is_down(snapshot);
    const bench::SuiteResults suite =
        run_suite(snapshot, bench::targets_in(snapshot, even_if_busy != 0), plan, watcher_for(progress, context));
    return to_json(suite.gpus, suite.was_interrupted);
  });
}

}  // extern "C"

}  // namespace gpufacts::c
