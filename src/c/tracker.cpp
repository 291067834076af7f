#include <gpufacts/tracker.hpp>

#include "base/format.hpp"
#include "base/text.hpp"
#include "c/boundary.hpp"
#include "c/tracker_json.hpp"
#include "formats/json_object.hpp"
#include "nvidia/program_cuda.hpp"
#include "track/precisions.hpp"

// NOLINTBEGIN(readability-identifier-naming)
struct gpufacts_tracker {
  gpufacts::Tracker tracker;
};

struct gpufacts_region {
  gpufacts::Region region;
};
// NOLINTEND(readability-identifier-naming)

namespace gpufacts::c {
namespace {

Tracker& tracker_in(gpufacts_tracker* handle) { return needed(handle, "the tracker")->tracker; }

Precision precision_of(const char* name) { return name != nullptr ? track::precision_named(name) : Work().precision; }

Timing timing_named(std::string_view name) {
  if (name == "host") return Timing::host;
  if (name == "gpu") return Timing::gpu;
  if (name == "automatic") return Timing::automatic;
  throw Error(ErrorCode::bad_input, formatted(R"(the timing must be "automatic", "host" or "gpu", not "{}")", name));
}

}  // namespace

extern "C" {

int gpufacts_current_cuda_device() {
  int ordinal = -1;
  guarded([&] { ordinal = nvidia::current_cuda_device().value_or(-1); });
  return ordinal;
}

gpufacts_status gpufacts_tracker_open(const char* gpu, double interval_seconds, double timeout_seconds,
                                      gpufacts_tracker** tracker) {
  return gpufacts_tracker_open_timed(gpu, interval_seconds, timeout_seconds, "automatic", tracker);
}

gpufacts_status gpufacts_tracker_open_timed(const char* gpu, double interval_seconds, double timeout_seconds,
                                            const char* timing, gpufacts_tracker** tracker) {
  return create(tracker, [&] {
    TrackerOptions options{.timing = timing_named(needed(timing, "the timing"))};
    if (interval_seconds != 0) options.interval_seconds = interval_seconds;
    if (timeout_seconds != 0) options.timeout_seconds = timeout_seconds;
    if (gpu == nullptr) return Tracker(options);
    const std::string_view id = gpu;
    if (!id.starts_with("cuda:")) return Tracker(id, options);
    const std::int64_t ordinal = parse_integer(id.substr(5)).value_or(-1);
    if (ordinal < 0 || ordinal > 9999)
      throw Error(ErrorCode::bad_input, formatted("\"{}\" is not a CUDA device; write it like \"cuda:0\"", id));
    return Tracker(CudaDevice{static_cast<int>(ordinal)}, options);
  });
}

void gpufacts_tracker_close(gpufacts_tracker* tracker) { delete tracker; }

gpufacts_status gpufacts_tracker_gpu(gpufacts_tracker* tracker, gpufacts_result** result) {
  return create(result, [&] {
    const Tracker& ours = tracker_in(tracker);
    return JsonObject()
        .add("index", ours.index())
        .add("name", ours.name())
        .add("uuid", ours.uuid())
        .add("cuda_device", ours.cuda_device())
        .add("memory_reserved", ours.reserved_memory())
        .with_reasons();
  });
}

gpufacts_status gpufacts_tracker_add_fields(gpufacts_tracker* tracker, const char* fields) {
  return guarded([&] {
    std::vector<std::string> names;
    for (const std::string_view name : split(needed(fields, "the list of fields"), ',')) names.emplace_back(trim(name));
    tracker_in(tracker).add_fields(names);
  });
}

gpufacts_status gpufacts_tracker_add_stream(gpufacts_tracker* tracker, CUstream_st* stream) {
  return guarded([&] { tracker_in(tracker).add_stream(stream); });
}

gpufacts_status gpufacts_tracker_add_spare_stream(gpufacts_tracker* tracker, CUstream_st* stream) {
  return guarded([&] { tracker_in(tracker).add_spare_stream(stream); });
}

gpufacts_status gpufacts_tracker_remove_stream(gpufacts_tracker* tracker, CUstream_st* stream) {
  return guarded([&] { tracker_in(tracker).remove_stream(stream); });
}

gpufacts_status gpufacts_pause_added_streams(void) { return guarded(pause_added_streams); }

gpufacts_status gpufacts_resume_added_streams(void) { return guarded(resume_added_streams); }

gpufacts_status gpufacts_tracker_update(gpufacts_tracker* tracker, gpufacts_result** result) {
  return create(result, [&] { return update_json(tracker_in(tracker).update()); });
}

gpufacts_status gpufacts_tracker_summary(gpufacts_tracker* tracker, const char* name, gpufacts_result** result) {
  return create(result, [&] { return summary_json(tracker_in(tracker).summary(needed(name, "the name"))); });
}

gpufacts_status gpufacts_tracker_take(gpufacts_tracker* tracker, const char* name, gpufacts_result** result) {
  return create(result, [&] {
    const std::vector<Measurement> measurements = tracker_in(tracker).take(needed(name, "the name"));
    return JsonObject().add("regions", json_array(measurements, measurement_json)).done();
  });
}

gpufacts_status gpufacts_tracker_reset(gpufacts_tracker* tracker, const char* name) {
  return guarded([&] { tracker_in(tracker).reset(needed(name, "the name")); });
}

gpufacts_status gpufacts_tracker_pin_thread(gpufacts_tracker* tracker) {
  return guarded([&] {
    if (const auto cpus = tracker_in(tracker).pin_calling_thread(); !cpus) throw NoValue{cpus.missing().text()};
  });
}

gpufacts_status gpufacts_region_begin(gpufacts_tracker* tracker, const char* name, double flops, const char* precision,
                                      gpufacts_region** region) {
  return gpufacts_region_begin_on(tracker, name, flops, precision, 0, nullptr, region);
}

gpufacts_status gpufacts_region_begin_on(gpufacts_tracker* tracker, const char* name, double flops,
                                         const char* precision, double items, CUstream_st* stream,
                                         gpufacts_region** region) {
  return create(region, [&] {
    return tracker_in(tracker).region(needed(name, "the name"), {flops, precision_of(precision), items}, stream);
  });
}

gpufacts_status gpufacts_region_set_work(gpufacts_region* region, double flops, const char* precision, double items) {
  return guarded([&] {
    needed(region, "the region")
        ->region.set_work({.flops = flops, .precision = precision_of(precision), .items = items});
  });
}

void gpufacts_region_end(gpufacts_region* region) { delete region; }

void gpufacts_region_fail(gpufacts_region* region) {
  if (region != nullptr) region->region.fail();
  delete region;
}

}  // extern "C"

}  // namespace gpufacts::c
