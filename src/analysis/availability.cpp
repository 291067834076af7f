#include "analysis/availability.hpp"

#include <algorithm>

#include "analysis/health/rules.hpp"
#include "base/time.hpp"
#include "model/redact.hpp"
#include "model/throttle.hpp"

namespace gpufacts {
namespace {

/// More than this that no listed process accounts for is a hidden program. A card without any can show over 100 MiB.
constexpr double most_stray_memory = 256 * mebibyte;
/// Beside a desktop, the driver's own buffers add to that.
constexpr double most_stray_memory_of_a_desktop = 512 * mebibyte;
/// Programs that only draw are a desktop up to this share of the memory, and a renderer beyond.
constexpr double most_memory_of_a_desktop = 0.25;
/// Windows keeps every window's buffers on the GPU, so there a desktop may also hold this much, up to half of it.
constexpr double most_memory_of_a_windows_desktop = 3 * gibibyte;
/// In percent. Asking the driver can cause less than this.
constexpr double least_unlisted_utilization = 10;

bool has_compute_process(const Gpu& gpu) { return std::ranges::any_of(gpu.listed_processes(), is_compute); }

/// Windows gives no program's memory, and shows WSL2 none of its own programs.
bool is_run_by_windows(const Gpu& gpu) {
  const auto lacks_memory = [](const Process& process) { return process["used_memory"].is(Reason::not_supported); };
  return is_under_wddm(gpu) || std::ranges::any_of(gpu.listed_processes(), lacks_memory);
}

bool has_only_a_desktop(const Gpu& gpu) {
  return gpu.processes && !has_compute_process(gpu) && (!gpu.processes->empty() || is_run_by_windows(gpu));
}

double highest_utilization(const Gpu& gpu) {
  return std::max(gpu.number("utilization.gpu").value_or(0), video_utilization(gpu));
}

bool has_hidden_program(const Gpu& gpu) {
  const double stray = either(gpu.number("memory.unattributed"), gpu.number("memory.used")).value_or(0);
  if (has_only_a_desktop(gpu)) return !is_run_by_windows(gpu) && stray > most_stray_memory_of_a_desktop;
  const bool is_suspect = !gpu.processes || highest_utilization(gpu) > most_utilization_of_a_desktop;
  return stray > (is_suspect ? smallest_context : most_stray_memory);
}

bool has_renderer(const Gpu& gpu) {
  if (!has_only_a_desktop(gpu)) return false;
  const double total = gpu.number("memory.total").value_or(never);
  double most_memory = most_memory_of_a_desktop * total;
  if (is_run_by_windows(gpu)) most_memory = std::clamp(most_memory_of_a_windows_desktop, most_memory, total / 2);
  return gpu.number("memory.used").value_or(0) > most_memory ||
         highest_utilization(gpu) > most_utilization_of_a_desktop;
}

bool has_a_program(const Gpu& gpu) { return has_compute_process(gpu) || has_renderer(gpu) || has_hidden_program(gpu); }

Reading<bool> shows_any_work(const Gpu& gpu) {
  if (video_utilization(gpu) >= least_activity) return true;
  return either(gpu.number("utilization.gpu"), gpu.number("activity.sm")).map([](double percent) {
    return percent >= least_activity;
  });
}

Reading<bool> is_working(const Gpu& gpu) {
  if (!has_a_program(gpu)) return works_without_a_program(gpu);

  bool are_all_known = true;
  bool desktop_works = false;
  for (const Process& process : gpu.listed_processes()) {
    const Reading<double> idle = process.number("idle");
    const bool works = process.is_on("seen_working") && idle.value_or(0) < idle_after_seconds;
    if (works && (is_compute(process) || has_renderer(gpu))) return true;
    desktop_works |= works;
    are_all_known &= idle.has_value();
  }
  // A desktop's drawing must not make the forgotten notebook beside it look busy.
  if (desktop_works && are_all_known && !has_hidden_program(gpu)) return false;
  return shows_any_work(gpu);
}

Reading<Availability> by_its_own_use(const Gpu& gpu) {
  return is_taken(gpu).map([&](bool taken) -> Reading<Availability> {
    if (!taken && prohibits_work(gpu)) return unsupported(work_is_prohibited);
    if (!taken) return Availability::free;
    const Reading<bool> works = is_working(gpu);
    if (works.has_value()) return *works ? Availability::busy : Availability::held;
    return Missing{works.missing().reason, "it is in use, but the driver does not report whether it is busy"};
  });
}

// Its activity has no past, so it is held only once it has been watched for long enough.
Reading<Availability> by_its_own_use_as_an_instance(const Gpu& instance) {
  const Reading<Availability> availability = by_its_own_use(instance);
  const auto is_new = [](const Process& process) { return process.number("idle").value_or(0) < idle_after_seconds; };
  if (availability == Availability::held && std::ranges::any_of(instance.listed_processes(), is_new))
    return Missing{Reason::no_data, "it is in use, but has not been watched long enough to call it idle"};
  return availability;
}

Reading<Availability> by_its_instances(const Gpu& gpu) {
  if (gpu.mig.empty()) return Missing{Reason::no_data, "MIG is on, with no instance"};
  Reading<Availability> fullest = Availability::free;
  for (const Gpu& instance : gpu.mig) {
    if (availability_of(instance) == Availability::busy) return Availability::busy;
    fullest = combine(fullest, availability_of(instance), [](auto one, auto other) { return std::max(one, other); });
  }
  return fullest;
}

void set_availability(Gpu& gpu, const Reading<Availability>& availability, const std::optional<std::string>& failure) {
  const auto name = [](Availability value) { return availability_names.at(static_cast<std::size_t>(value)); };
  gpu.set("availability", failure ? name(Availability::faulty) : availability.map(name));
  gpu.set("availability.reason",
          failure ? Reading<std::string>(*failure) : Missing{Reason::no_data, "no fault is known"});
}

std::optional<std::string> failure_of(const health::Subject& subject) {
  if (auto failure = health::present_failure_of(subject)) return failure;
  // With no second reading `check` only warns, but nobody should be sent to such a GPU.
  if (subject.later == nullptr && shows_a_slowdown(subject.gpu) && is_taken(subject.gpu) == false)
    return health::judge_slowdown(subject).evidence;
  return std::nullopt;
}

}  // namespace

double video_utilization(const Gpu& gpu) {
  double highest = 0;
  for (const Field* field : video_fields.members())
    highest = std::max(highest, gpu.get(*field).map(as_number).value_or(0));
  return highest;
}

FieldSet availability_inputs() {
  FieldSet fields{"memory.used", "memory.total", "memory.unattributed", "utilization.gpu", "mig.mode.current"};
  fields.add({"claim.pid", "compute_mode"});
  return fields.add(video_fields).add<Scope::process>({"pid", "type", "idle", "seen_working"});
}

void derive_availability(Gpu& gpu, const health::Evidence& evidence) {
  const auto failure = failure_of({gpu, evidence.later ? evidence.later->gpu(gpu.index()) : nullptr, evidence});
  for (Gpu& instance : gpu.mig) set_availability(instance, by_its_own_use_as_an_instance(instance), failure);
  const bool is_split = gpu.is_on("mig.mode.current") || !gpu.mig.empty();
  const std::optional<Missing> fault = gpu.fault();
  set_availability(gpu, fault ? *fault : is_split ? by_its_instances(gpu) : by_its_own_use(gpu), failure);
}

void derive_availability(Gpu& gpu) { derive_availability(gpu, {.snapshot = {}}); }

void derive_availability(Snapshot& machine, std::vector<Gpu> other_readings) {
  health::Evidence evidence{.snapshot = std::move(machine), .later = Snapshot()};
  evidence.later->gpus = std::move(other_readings);
  for (Gpu& gpu : evidence.snapshot.gpus) derive_availability(gpu, evidence);
  machine = std::move(evidence.snapshot);
}

bool shows_a_slowdown(const Gpu& gpu) { return (throttle::mask_of(gpu).value_or(0) & throttle::by_hardware) != 0; }

bool works_without_a_program(const Gpu& gpu) {
  return highest_utilization(gpu) >= least_unlisted_utilization && !has_only_a_desktop(gpu) && !has_a_program(gpu);
}

void note_grave_log_lines(Snapshot& machine, const Reading<KernelLog>& log) {
  // The field is not personal, so it names no process.
  const health::Evidence evidence{.snapshot = {}, .log = log.map([](KernelLog lines) {
                                    redact(lines);
                                    return lines;
                                  })};
  for (Gpu& gpu : machine.gpus) {
    const health::Ruling ruling = health::judge_own_log_lines({gpu, nullptr, evidence});
    const Missing none = log ? Missing{Reason::no_data, "the kernel log has no grave error"} : log.missing();
    gpu.set("availability.warning",
            ruling.verdict == health::Verdict::fail ? Reading<std::string>(ruling.evidence) : none);
  }
}

Reading<Availability> availability_of(const Gpu& gpu) {
  if (health::has_stopped_answering(gpu)) return Availability::faulty;
  return gpu.text("availability").map([](const std::string& word) -> Reading<Availability> {
    const auto* known = std::ranges::find(availability_names, word);
    if (known == availability_names.end()) return Missing{Reason::other, word};
    return static_cast<Availability>(known - availability_names.begin());
  });
}

Reading<bool> is_taken(const Gpu& gpu) {
  if (!gpu.mig.empty()) return std::ranges::any_of(gpu.mig, [](const Gpu& one) { return is_taken(one) == true; });
  if (gpu["claim.pid"] || has_a_program(gpu) || works_without_a_program(gpu)) return true;
  // A GPU that shares the host's memory has only its list of processes to show.
  if (gpu["memory.used"] || (gpu.processes && gpu["memory.used"].is(Reason::not_supported))) return false;
  return gpu["memory.used"].missing();
}

}  // namespace gpufacts
