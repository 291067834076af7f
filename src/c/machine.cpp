#include "analysis/health/peers.hpp"
#include "api/measure.hpp"
#include "base/text.hpp"
#include "c/boundary.hpp"
#include "collect/collect.hpp"
#include "formats/bench_json.hpp"
#include "formats/check_json.hpp"
#include "formats/snapshot_file.hpp"
#include "formats/snapshot_json.hpp"

namespace gpufacts::c {
namespace {

/// NULL means all here, as the empty text does in C++.
std::string list_in(const char* list) {
  if (list != nullptr && *list == '\0')
    throw Error(ErrorCode::bad_input, "a list is empty; to select everything, pass NULL (None in Python)");
  return list != nullptr ? list : "";
}

ProgressCallback progress_for(gpufacts_progress progress, void* context) {
  if (progress == nullptr) return {};
  return [=](const std::string& activity, double done) { return progress(activity.c_str(), done, context) != 0; };
}

}  // namespace

extern "C" {

gpufacts_status gpufacts_snapshot(const char* fields, const char* gpus, double timeout_seconds,
                                  gpufacts_result** result) {
  return create(result, [&] {
    Request request{.fields = fields == nullptr ? FieldSet::all_but(live) : FieldSet::of(Scope::system),
                    .selection = gpus != nullptr ? Selection(gpus) : Selection()};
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
    const health::Examination found = examination_for({.gpus = list_in(gpus),
                                                       .expected_gpus = expected_gpus,
                                                       .load_seconds = load_seconds,
                                                       .even_if_busy = even_if_busy != 0,
                                                       .progress = progress_for(progress, context)});
    return to_json(found.checks, health::outline_of(found.snapshot));
  });
}

gpufacts_status gpufacts_bench(const char* gpus, const char* tests, double sustain_seconds, int even_if_busy,
                               gpufacts_progress progress, void* context, gpufacts_result** result) {
  return create(result, [&] {
    const bench::SuiteResults suite = suite_for({.tests = list_in(tests),
                                                 .gpus = list_in(gpus),
                                                 .sustain_seconds = sustain_seconds,
                                                 .even_if_busy = even_if_busy != 0,
                                                 .progress = progress_for(progress, context)});
    return to_json(suite.gpus, suite.was_interrupted);
  });
}

}  // extern "C"

}  // namespace gpufacts::c
