#include "analysis/availability.hpp"

#include <algorithm>

#include "analysis/health/rules.hpp"

namespace gpufacts {
namespace {

/// More than this that no listed process accounts for is a hidden program. A card without any can show over 100 MiB.
constexpr double most_stray_memory = 256 * mebibyte;
/// Beside a desktop, the driver's own buffers add to that.
constexpr double most_stray_memory_of_a_desktop = 512 * mebibyte;
/// Programs that only draw are a desktop up to these shares of the memory and of the time, and a renderer beyond.
constexpr double most_memory_of_a_desktop = 0.25;
constexpr double most_utilization_of_a_desktop = 50;

bool has_compute_process(const Gpu& gpu) { return std::ranges::any_of(gpu.processes.value_or({}), is_compute); }
bool has_only_a_desktop(const Gpu& gpu) { return !gpu.processes.value_or({}).empty() && !has_compute_process(gpu); }

bool has_hidden_program(const Gpu& gpu) {
  const double stray = either(gpu.number("memory.unattributed"), gpu.number("memory.used")).value_or(0);
  if (has_only_a_desktop(gpu)) return stray > most_stray_memory_of_a_desktop;
  // Utilisation alone shows nothing: it lingers, and the driver's own start causes it too.
  const bool is_suspect = !gpu.processes || gpu.number("utilization.gpu").value_or(0) > most_utilization_of_a_desktop;
  return stray > (is_suspect ? smallest_context : most_stray_memory);
}

bool has_renderer(const Gpu& gpu) {
  if (!has_only_a_desktop(gpu)) return false;
  const double share = combine(gpu.number("memory.used"), gpu.number("memory.total"), std::divides<>()).value_or(0);
  return share > most_memory_of_a_desktop || gpu.number("utilization.gpu").value_or(0) > most_utilization_of_a_desktop;
}

Reading<bool> shows_any_work(const Gpu& gpu) {
  const bool codes_video =
      gpu.number("utilization.encoder").value_or(0) > 0 || gpu.number("utilization.decoder").value_or(0) > 0;
  if (codes_video) return true;
  return either(gpu.number("utilization.gpu"), gpu.number("activity.sm")).map([](double percent) {
    return percent >= least_activity;
  });
}

Reading<bool> is_working(const Gpu& gpu) {
  const std::vector<Process> processes = gpu.processes.value_or({});
  const bool has_no_program = !has_compute_process(gpu) && !has_renderer(gpu) && !has_hidden_program(gpu);
  if (has_no_program) return false;

  bool are_all_known = true;
  bool desktop_works = false;
  for (const Process& process : processes) {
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
  if (availability == Availability::held && std::ranges::any_of(instance.processes.value_or({}), is_new))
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

}  // namespace

FieldSet availability_inputs() {
  FieldSet fields{"memory.used",         "memory.total",        "memory.unattributed", "utilization.gpu",
                  "utilization.encoder", "utilization.decoder", "mig.mode.current",    "claim.pid"};
  fields.add({"compute_mode"});
  return fields.add<Scope::process>({"pid", "type", "idle", "seen_working"}).add(health::quickly_judged_fields());
}

void derive_availability(Gpu& gpu) {
  const std::optional<std::string> failure = health::quick_failure_of(gpu);
  for (Gpu& instance : gpu.mig) set_availability(instance, by_its_own_use_as_an_instance(instance), failure);
  const bool is_split = gpu.is_on("mig.mode.current") || !gpu.mig.empty();
  const std::optional<Missing> fault = gpu.fault();
  set_availability(gpu, fault ? *fault : is_split ? by_its_instances(gpu) : by_its_own_use(gpu), failure);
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
  if (gpu["claim.pid"] || has_compute_process(gpu) || has_renderer(gpu) || has_hidden_program(gpu)) return true;
  // A GPU that shares the host's memory has only its list of processes to show.
  if (gpu["memory.used"] || (gpu.processes && gpu["memory.used"].is(Reason::not_supported))) return false;
  return gpu["memory.used"].missing();
}

}  // namespace gpufacts
