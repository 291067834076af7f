#include "formats/run_gpu_json.hpp"

#include <cmath>

#include "formats/snapshot_file.hpp"
#include "formats/snapshot_json.hpp"

namespace gpufacts {

void columns(auto& io, MaybeConst<PowerStep> auto& step) {
  io("start", step.start);
  io("end", step.end);
  io("watts", step.watts);
}

void columns(auto& io, MaybeConst<Interval> auto& interval) {
  std::string seconds_name;
  const auto integral = [&](std::string_view name, auto& sum) {
    io.or_zero(name, sum.value);
    io.or_zero(seconds_name.assign(name).append(".seconds"), sum.seconds);
  };
  io("start", interval.start);
  io("end", interval.end);
  io("memory.peak", interval.peak_memory);
  io("temperature.peak", interval.hottest);
  for (const Field* field : averaged_fields) integral(field->name, interval.sums.of(*field));
  integral("energy", interval.sums.energy);
  integral("throttled", interval.sums.throttled);
  integral("throttled.power", interval.sums.throttled_by_power);
  integral("throttled.thermal", interval.sums.throttled_by_heat);
}

void members(auto& io, EntryOf<int, std::uint64_t> auto& xid) {
  io("code", xid.first);
  io("count", xid.second);
}

namespace {

constexpr std::string_view module_scope = "module";

std::string_view owner_id(SeenProcess::Owner owner) {
  switch (owner) {
    case SeenProcess::Owner::us: return "command";
    case SeenProcess::Owner::someone_else: return "other";
    case SeenProcess::Owner::unknown: return "unknown";
  }
  return "";
}

std::string_view method_id(EnergyMethod method) {
  return method <= EnergyMethod::polled_power ? to_string(method) : "";
}

void ownership(auto& io, auto& seen) {
  io.choice("owner", seen.owner, owner_id);
  io("there_before", seen.was_there_before);
}

void attribution(auto& io, auto& gpu) {
  io("host", gpu.host);
  io("index_on_host", gpu.index_on_host);
  io("used_by_command", gpu.used_by_command);
  io("left_out", gpu.left_out);
}

void events(auto& io, auto& gpu) {
  io("end_of_warm_up", gpu.end_of_warm_up);
  io("busy_before", gpu.recording.was_busy_before);
  io("xids", gpu.recording.xid_counts);
}

void timeline(auto& io, auto& gpu) {
  io.table("intervals", gpu.recording.intervals);
  io.table("power", gpu.recording.power_steps);
}

/// The means and totals over an interval, and how much of it each covers.
void add_figures(JsonObject& object, const Recording& recording, const Interval& interval) {
  JsonObject coverage;
  const auto add_coverage = [&](std::string_view name, const Integral& sum) {
    // A file without a timeline does not tell how much of a missing figure was measured.
    if (!recording.has_timeline && (!recording.has_coverage || sum.seconds == 0)) {
      coverage.add(name, Reason::not_in_file);
    } else {
      coverage.add(name, coverage_percent(sum.coverage_of(interval.seconds())));
    }
  };
  for (const Field* field : averaged_fields) {
    object.add(field->name, recording.integral(interval, *field).map([&](const Integral& sum) {
      return mean_over(sum, interval.seconds(), field->unit);
    }));
    add_coverage(field->name, interval.sums.of(*field));
  }
  object.add("pcie.rx.total", recording.integral(interval, GpuKey("pcie.rx")).map(&Integral::value))
      .add("pcie.tx.total", recording.integral(interval, GpuKey("pcie.tx")).map(&Integral::value))
      .add("throttled.power", recording.throttled(interval, &Sums::throttled_by_power).map(&Integral::value))
      .add("throttled.thermal", recording.throttled(interval, &Sums::throttled_by_heat).map(&Integral::value));
  add_coverage("power.mean", interval.sums.energy);
  add_coverage("throttled", recording.has_timeline ? interval.sums.throttled : interval.sums.throttled_by_power);
  object.add("coverage", coverage.done());
}

/// From 0 to 1. A file that does not say has means over the whole time.
double coverage_in(const MemberReader& saved, std::string_view name) {
  std::optional<double> share;
  if (const auto coverage = saved.part().find("coverage")) saved.inside(*coverage).percent(name, share);
  return share.value_or(1);
}

/// The inverse of add_figures. The reason for a missing figure goes to the GPU, where a recording looks for it.
Interval interval_of_figures(const MemberReader& saved, TimeSpan span, Gpu& gpu) {
  const auto measured_seconds = [&](std::string_view name) { return coverage_in(saved, name) * span.seconds(); };
  Interval interval{.start = span.start, .end = span.end};
  for (const Field* field : averaged_fields) {
    const auto mean = saved.get<Reading<double>>(field->name);
    const double seconds = measured_seconds(field->name);
    if (mean) interval.sums.of(*field) = {.value = *mean * seconds, .seconds = seconds};
    if (!mean) gpu.put(*field, mean.missing());
  }
  const auto total = [&](std::string_view key, std::string_view coverage_key) {
    const auto sum = saved.get<std::optional<double>>(key);
    return sum ? Integral{.value = *sum, .seconds = measured_seconds(coverage_key)} : Integral{};
  };
  // A total and its mean tell the measured time more exactly than the rounded coverage does.
  const auto take_total = [&](Integral& sum, std::string_view key, std::string_view mean_key) {
    if (!saved.part().find(key)) return;
    sum = total(key, mean_key);
    if (const auto mean = saved.get<std::optional<double>>(mean_key); mean > 0) sum.seconds = sum.value / *mean;
  };
  take_total(interval.sums["pcie.rx"], "pcie.rx.total", "pcie.rx");
  take_total(interval.sums["pcie.tx"], "pcie.tx.total", "pcie.tx");
  take_total(interval.sums.energy, "energy", "power.mean");
  interval.sums.throttled_by_power = total("throttled.power", "throttled");
  interval.sums.throttled_by_heat = total("throttled.thermal", "throttled");
  gpu.set("clocks_event_reasons.active", saved.why_missing("throttled.power"));
  return interval;
}

Json working_json(const Recording& recording, const Interval& span) {
  const Reading<Integral> energy = recording.energy_in(span);
  JsonObject object;
  object.add("start", span.start)
      .add("seconds", span.seconds())
      .add("energy", energy.map(&Integral::value))
      .add("power.mean", energy.map([&](const Integral& sum) { return mean_over(sum, span.seconds(), Unit::watts); }));
  add_figures(object, recording, span);
  return object.with_reasons();
}

Json seen_process_json(const SeenProcess& seen) {
  JsonObject object;
  MemberWriter writer(object);
  ownership(writer, seen);
  return object.add("process", JsonObject().add(seen.process).done()).done();
}

bool is_same_step(const PowerStep& one, const PowerStep& other) {
  return one.start == other.start && one.end == other.end && one.watts == other.watts;
}

Json recording_json(const RunGpu& gpu) {
  const Recording& recording = gpu.recording;
  JsonObject object;
  object.add("gpu", gpu_json(recording.gpu));
  if (recording.processes) {
    object.add("processes", json_array(*recording.processes, seen_process_json));
  } else {
    object.add("processes", recording.processes.missing());
  }
  MemberWriter writer(object);
  events(writer, gpu);
  timeline(writer, gpu);
  if (gpu.working) writer.table("working", std::vector{*gpu.working});
  // They differ only after minutes.
  const bool is_all_recent = std::ranges::equal(recording.recent_power, recording.power_steps, is_same_step);
  writer("all_power_is_recent", is_all_recent);
  if (!is_all_recent) writer.table("recent_power", recording.recent_power);
  return object.done();
}

void read_recording(const MemberReader& saved, RunGpu& gpu) {
  Recording& recording = gpu.recording;
  recording.gpu = gpu_in(saved.part()["gpu"]);
  for_each_process(recording.gpu, mask_commands);
  std::vector<SeenProcess> processes;
  for (const MemberReader& item : saved.items("processes")) {
    SeenProcess& seen = processes.emplace_back(SeenProcess{.process = process_in(item.part()["process"])});
    mask_commands(seen.process);
    ownership(item, seen);
  }
  recording.processes = saved.part().find("processes") ? Reading(processes) : saved.why_missing("processes");
  events(saved, gpu);
  std::vector<Interval> working;
  saved.table("working", working);
  if (!working.empty()) gpu.working = working.front();
}

void read_timeline(const MemberReader& saved, RunGpu& gpu) {
  Recording& recording = gpu.recording;
  timeline(saved, gpu);
  saved.table("recent_power", recording.recent_power);
  if (saved.get<bool>("all_power_is_recent")) {
    recording.recent_power.assign(recording.power_steps.begin(), recording.power_steps.end());
  }
}

/// The whole run as one interval, from a GPU's figures.
Interval whole_of_figures(const MemberReader& saved, double duration, Gpu& facts) {
  Interval whole = interval_of_figures(saved, {0, duration}, facts);
  saved("memory.peak", whole.peak_memory);
  // A whole run's energy comes from its meter, which covers more than its intervals do.
  if (const std::optional<double> watts = whole.sums.energy.mean()) {
    whole.sums.energy = Integral{.value = *watts, .seconds = 1} * (coverage_in(saved, "power.mean") * duration);
  }
  return whole;
}

void read_figures(const MemberReader& saved, double duration, RunGpu& gpu) {
  Recording& recording = gpu.recording;
  recording.has_timeline = false;
  const auto coverage = saved.part().find("coverage");
  recording.has_coverage = coverage && std::ranges::any_of(averaged_fields, [&](const Field* field) {
                             return coverage->find(field->name).has_value();
                           });
  Gpu& facts = recording.gpu;
  facts.set("index", saved.get<std::uint16_t>("index"));
  facts.set("name", saved.get<Reading<std::string>>("name"));
  facts.set("uuid", saved.get<Reading<std::string>>("uuid"));
  facts.set("state", saved.get<Reading<std::string>>("state"));
  facts.set("enforced.power.limit", saved.get<Reading<double>>("power.limit"));
  facts.set("memory.used", saved.why_missing("memory.peak"));
  recording.intervals = {whole_of_figures(saved, duration, facts)};
  if (const auto working = saved.part().find("working")) {
    const MemberReader figures = saved.inside(*working);
    const auto start = figures.get<double>("start");
    gpu.working = interval_of_figures(figures, {start, start + figures.get<double>("seconds")}, facts);
  }
  facts.fill(Scope::gpu, FieldSet::all_but(live), {Reason::not_in_file});
  recording.processes = Reason::not_in_file;
  recording.xid_counts = Reason::not_in_file;
}

Reading<Energy> energy_in(const MemberReader& saved) {
  return saved.get<Reading<double>>("energy").map([&](double joules) {
    Energy energy{.joules = joules, .includes_cpu = saved.get<std::string>("energy.scope") == module_scope};
    saved.choice("energy.method", energy.method, method_id);
    saved("energy.resolution", energy.resolution);
    saved("energy.unmeasured", energy.unmeasured_seconds);
    return energy;
  });
}

}  // namespace

double coverage_percent(double share) { return std::round(1000 * share) / 10; }

Json run_gpu_json(const RunGpu& gpu) {
  const Recording& recording = gpu.recording;
  const Reading<Energy>& energy = recording.energy;
  JsonObject object;
  object.add("index", recording.gpu.index())
      .add("name", recording.gpu["name"])
      .add("uuid", recording.gpu["uuid"])
      .add("state", recording.gpu["state"]);
  MemberWriter writer(object);
  attribution(writer, gpu);
  object.add("energy", energy.map(&Energy::joules))
      .add("energy.method", energy.map([](const Energy& figure) { return to_string(figure.method); }))
      .add("energy.resolution", energy.map(&Energy::resolution))
      .add("energy.unmeasured", energy.map(&Energy::unmeasured_seconds))
      .add("energy.scope",
           energy.map([](const Energy& figure) { return figure.includes_cpu ? module_scope : "board"; }))
      .add("power.mean", recording.mean_power())
      .add("power.limit", recording.gpu["enforced.power.limit"])
      .add("memory.peak", recording.peak_memory().map([](double bytes) { return std::llround(bytes); }));
  add_figures(object, recording, recording.whole());
  gpu.working ? object.add("working", working_json(recording, *gpu.working))
              : object.add("working", gpu.working.missing());
  recording.has_timeline ? object.add("recording", recording_json(gpu)) : object.add("recording", Reason::not_in_file);
  return object.with_reasons();
}

RunGpu run_gpu_in(const MemberReader& saved, double duration, Timelines timelines) {
  RunGpu gpu{.recording = {}, .working = saved.why_missing("working")};
  attribution(saved, gpu);
  if (gpu.left_out) gpu.left_out = mask_secrets(*gpu.left_out);
  gpu.recording.energy = energy_in(saved);
  if (const auto recording = saved.part().find("recording")) {
    read_recording(saved.inside(*recording), gpu);
    if (gpu.left_out && timelines == Timelines::not_of_left_out_gpus) {
      Gpu known_already;
      gpu.recording.intervals = {whole_of_figures(saved, duration, known_already)};
    } else {
      read_timeline(saved.inside(*recording), gpu);
    }
    // The key that scripts read is the one that counts.
    gpu.recording.gpu.set("index", saved.get<std::uint16_t>("index"));
  } else {
    read_figures(saved, duration, gpu);
  }
  return gpu;
}

}  // namespace gpufacts
