#include "formats/profile_json.hpp"

#include "analysis/profile_rows.hpp"
#include "analysis/thinned_run.hpp"
#include "formats/profile_members.hpp"

namespace gpufacts {
namespace {

/// The rows of each list that the GPUs, or the processes, share.
constexpr RowCaps listed_rows{.kernels = 4000, .operators = 1000, .idle = 1000, .driver_calls = 200};
/// The same inside `processes`: once for the whole spans, and once for all phases.
constexpr RowCaps saved_rows{.kernels = 4000, .operators = 2000, .idle = 1000, .driver_calls = 500};

std::optional<std::int64_t> pid_of(const TracedProcess& process) {
  return process.pid != 0 ? std::optional(process.pid) : std::nullopt;
}

template <class Use>
JsonObject row_object(const Use& use) {
  JsonObject object;
  MemberWriter writer(object);
  row(writer, use);
  return object;
}

JsonObject& add_owner(JsonObject& object, const TracedProcess& process) {
  return object.add("gpu", process.gpu).add_or_null("pid", pid_of(process));
}

Json operator_json(const OperatorUse& use, const TracedProcess& process) {
  const std::optional<std::string_view> limit = use.is_limited_by_arithmetic ? "arithmetic" : "memory";
  const KernelKind& kernel = use.kernels.front().kind;
  JsonObject object = row_object(use);
  object.add_or_null("limited_by", use.limit_seconds ? limit : std::nullopt)
      .add("kernel", valid_utf8(kernel.name))
      .add("class", id_of(kernel.kernel_class));
  return add_owner(object, process).done();
}

Json driver_call_json(const DriverCallUse& use, const TracedProcess& process) {
  JsonObject object;
  MemberWriter writer(object);
  members(writer, use);
  return add_owner(object, process).done();
}

JsonObject& add_step(JsonObject& object, const Reading<Step>& step) {
  if (!step) return object.add("step", step.missing());
  JsonObject figures;
  MemberWriter writer(figures);
  members(writer, *step);
  return object.add("step", figures.with_reasons());
}

Json phase_json(const Phase& phase) {
  JsonObject object;
  return add_step(object.add("start", phase.span.start).add("end", phase.span.end), phase.step).done();
}

void add_lists_of_gpus(JsonObject& document, const Run& run) {
  Json::Array kernels;
  Json::Array idle;
  const std::vector<GpuRows> gpus = rows_by_gpu(run);
  for (const auto& [index, all_rows] : gpus) {
    const Phase rows = capped(all_rows, listed_rows.shared_by(gpus.size()));
    for (const KernelUse& use : rows.kernels) kernels.push_back(row_object(use).add("gpu", index).done());
    for (const IdleUse& use : rows.idle) idle.push_back(row_object(use).add("gpu", index).done());
  }
  document.add("kernels", std::move(kernels)).add("idle", std::move(idle));
}

/// In a thinned job, the slim processes have few rows already, and the others share a file's rows.
bool shares_the_rows(const TracedProcess& process, std::size_t process_count) {
  return process_count <= most_whole_processes || !is_slim(process);
}

std::size_t sharers_among(const std::vector<TracedProcess>& processes) {
  const auto shares = [&](const TracedProcess& process) { return shares_the_rows(process, processes.size()); };
  return static_cast<std::size_t>(std::ranges::count_if(processes, shares));
}

void add_lists_of_processes(JsonObject& document, const std::vector<TracedProcess>& processes) {
  if (!processes.empty() && !processes.front().has_operators()) {
    for (const char* key : {"operators", "driver_calls", "phases"}) document.add(key, Reason::not_in_file);
    return;
  }
  Json::Array operators;
  Json::Array calls;
  Json::Array phases;
  const std::size_t sharers = sharers_among(processes);
  for (const TracedProcess& process : processes) {
    if (!shares_the_rows(process, processes.size())) continue;
    const Phase rows = capped(process.whole, listed_rows.shared_by(sharers));
    for (const OperatorUse& use : rows.operators) operators.push_back(operator_json(use, process));
    for (const DriverCallUse& use : rows.driver_calls) calls.push_back(driver_call_json(use, process));
  }
  if (!processes.empty()) phases = json_array(processes.front().phases, phase_json);
  if (!processes.empty() && phases.empty()) phases.push_back(phase_json(processes.front().whole));
  document.add("operators", std::move(operators)).add("driver_calls", std::move(calls));
  document.add("phases", std::move(phases));
}

/// With no more rows than a file holds.
std::vector<TracedProcess> as_saved(const std::vector<TracedProcess>& processes) {
  std::size_t phase_count = 0;
  for (const TracedProcess& process : processes) phase_count += process.phases.size();
  std::vector<TracedProcess> saved = processes;
  const std::size_t sharers = sharers_among(processes);
  for (TracedProcess& process : saved) {
    if (!shares_the_rows(process, processes.size())) continue;
    process.whole = capped(std::move(process.whole), saved_rows.shared_by(sharers));
    for (Phase& phase : process.phases) phase = capped(std::move(phase), saved_rows.shared_by(phase_count));
  }
  return saved;
}

void check_phase(const Phase& phase, std::size_t frame_count, const JsonPart& part) {
  const auto check_stacks = [&](const auto& uses, std::string_view key) {
    for (const auto& use : uses) {
      if (use.stack < frame_count) continue;
      part[key].refuse(formatted("names the stack {}, but the last frame is {}", use.stack, frame_count - 1));
    }
  };
  check_stacks(phase.operators, "operators");
  check_stacks(phase.idle, "idle");
  check_stacks(phase.stacks, "stacks");
  for (const OperatorUse& use : phase.operators) {
    if (use.kernels.empty()) part["operators"].refuse("has a row without kernels");
  }
}

TracedProcess process_in(const MemberReader& saved) {
  TracedProcess process;
  members(saved, process);
  const JsonPart& part = saved.part();
  const std::vector<StackFrame>& frames = process.stacks.frames;
  check_frames(process.stacks, part);
  check_phase(process.whole, frames.size(), part["whole"]);
  const std::vector<MemberReader> phases = saved.items("phases");
  for (std::size_t i = 0; i < phases.size(); ++i) check_phase(process.phases[i], frames.size(), phases[i].part());
  if (process.first_compilation && process.first_compilation->stack >= frames.size()) {
    part["first_compilation"]["stack"].refuse("must be one of the frames");
  }
  if (std::ranges::count(process.steps, 0, &StepBin::count) > 0) part["steps"]["count"].refuse("must be above 0");
  return process;
}

using GpusByIndex = std::map<std::int64_t, const RunGpu*>;

const RunGpu& gpu_named_in(const MemberReader& saved, const GpusByIndex& gpus) {
  const auto gpu = gpus.find(saved.get<std::int64_t>("gpu"));
  if (gpu == gpus.end()) saved.part()["gpu"].refuse("must be the index of one of the GPUs");
  return *gpu->second;
}

/// A file without documents of its processes still has each GPU's kernels and idle time.
std::vector<TracedProcess> processes_from_lists(const MemberReader& document, const Run& run, const GpusByIndex& gpus) {
  std::map<std::int64_t, TracedProcess> by_gpu;
  const auto read_list = [&](std::string_view key, auto Phase::*list) {
    for (const MemberReader& saved : document.items(key)) {
      const RunGpu& gpu = gpu_named_in(saved, gpus);
      TracedProcess& process = by_gpu[gpu.recording.gpu.index()];
      process.gpu = gpu.recording.gpu.index();
      process.whole.span = gpu.working ? TimeSpan{gpu.working->start, gpu.working->end} : TimeSpan{0, run.duration};
      row(saved, (process.whole.*list).emplace_back());
    }
  };
  read_list("kernels", &Phase::kernels);
  read_list("idle", &Phase::idle);
  std::vector<TracedProcess> processes;
  for (auto& [index, process] : by_gpu) {
    document("traced_seconds", process.whole.traced_seconds);
    processes.push_back(std::move(process));
  }
  return processes;
}

}  // namespace

void add_profile(JsonObject& document, const Run& run) {
  const Profile& profile = *run.profile;
  document.add("traced_seconds", profile.traced_seconds()).add("dropped", profile.dropped);
  std::vector<TracedProcess> saved = as_saved(profile.processes);
  const auto lacks_operators = [](const TracedProcess& process) { return !process.has_operators(); };
  if (!saved.empty() && lacks_operators(saved.front())) {
    document.add("full", Reason::not_in_file);
  } else {
    document.add("full", profile.is_full);
  }
  add_step(document, profile.step);
  add_lists_of_processes(document, saved);
  add_lists_of_gpus(document, run);
  document.add("regions", json_array(profile.regions, [](const RegionUse& use) {
                 return row_object(use).add("timing", timing_id(use.is_timed_on_gpu)).done();
               }));
  std::erase_if(saved, lacks_operators);
  document.add("processes", json_array(saved, [](const TracedProcess& process) {
                 JsonObject object;
                 MemberWriter writer(object, MemberWriter::Empty::left_out);
                 members(writer, process);
                 return object.done();
               }));
}

Profile profile_in(const MemberReader& document, const Run& run) {
  Profile profile;
  document("full", profile.is_full);
  document("dropped", profile.dropped);
  document("step", profile.step);
  GpusByIndex gpus;
  for (const RunGpu& gpu : run.gpus) gpus[gpu.recording.gpu.index()] = &gpu;
  for (const MemberReader& saved : document.items("processes")) {
    gpu_named_in(saved, gpus);
    profile.processes.push_back(process_in(saved));
  }
  for (TracedProcess& process : processes_from_lists(document, run, gpus)) {
    if (profile.process_on(process.gpu) == nullptr) profile.processes.push_back(std::move(process));
  }
  for (const MemberReader& saved : document.items("regions")) {
    RegionUse& use = profile.regions.emplace_back();
    row(saved, use);
    use.is_timed_on_gpu = saved.get<std::string>("timing") == timing_id(true);
  }
  return profile;
}

}  // namespace gpufacts
