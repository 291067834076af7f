#include "bench/targets.hpp"

#include <algorithm>

#include "analysis/availability.hpp"
#include "base/format.hpp"
#include "os/host.hpp"

namespace gpufacts::bench {
namespace {

std::optional<std::string> who_uses(const Gpu& gpu) {
  for (const Process& process : gpu.listed_processes()) {
    if (is_compute(process) && process.integer("pid") != own_pid())
      return formatted("process {} is using it", pid_and_name(process));
  }
  // A desktop's drawing and its memory are no program of another container.
  if (is_under_wddm(gpu)) {
    const double utilization = gpu.number("utilization.gpu").value_or(0);
    return utilization > most_utilization_of_a_desktop ? std::optional(formatted("it is {:.0f}% utilised", utilization))
                                                       : std::nullopt;
  }
  // Another container's processes may be hidden. Utilisation alone lingers after the last one has ended.
  const double utilization = gpu.number("utilization.gpu").value_or(0);
  constexpr double busy_utilization = 25;
  if (utilization < busy_utilization || gpu.number("memory.used").value_or(smallest_context) < smallest_context)
    return std::nullopt;
  return formatted("it is {:.0f}% utilised", utilization);
}

std::optional<std::string> why_refused(const Gpu& part, bool even_if_busy) {
  if (const auto fault = part.fault()) return fault->text();
  if (const auto& ordinal = part["cuda.index"]; !ordinal) return ordinal.missing().text();
  if (prohibits_work(part)) return work_is_prohibited;
  if (const auto& free = part["memory.free"]; !free && is_under_wddm(part))
    return formatted("its free memory is unknown ({}), so Windows might page", free.missing().text());
  const auto user = even_if_busy ? std::nullopt : who_uses(part);
  return user ? std::optional(formatted("busy: {}; use --force to run anyway", *user)) : std::nullopt;
}

}  // namespace

FieldSet target_fields() {
  FieldSet fields{"name",
                  "uuid",
                  "compute_cap",
                  "cuda.index",
                  "cache.l2",
                  "mig.profile",
                  "compute_mode",
                  "utilization.gpu",
                  "memory.used",
                  "memory.shared",
                  "memory.free",
                  "driver_model.current",
                  "clocks.max.memory",
                  "pcie.link.gen.max",
                  "pcie.link.width.max",
                  "c2c.mode",
                  "virtualization_mode"};
  fields.add(FieldSet::starting_with("peak."));
  return fields.add<Scope::process>({"pid", "name", "type", "used_memory"}).add<Scope::pair>({"path", "cuda.a_to_b"});
}

std::size_t usable_bytes(const Target& target, std::size_t free_for_cuda) {
  if (!is_under_wddm(target.part)) return free_for_cuda;
  // That reading came before our own context, and the desktop may grow meanwhile.
  constexpr double margin = 512 * mebibyte;
  const double really_free = std::max(0.0, *target.part.number("memory.free") - margin);
  return std::min(free_for_cuda, static_cast<std::size_t>(really_free));
}

std::vector<Target> targets_in(const Snapshot& snapshot, bool even_if_busy) {
  std::vector<Target> targets;
  for (const Gpu& gpu : snapshot.gpus) {
    const std::size_t before = targets.size();
    for (const Gpu& instance : gpu.mig) {
      if (instance["cuda.index"])
        targets.push_back({gpu, instance, instance.index(), why_refused(instance, even_if_busy)});
    }
    if (targets.size() == before) targets.push_back({gpu, gpu, std::nullopt, why_refused(gpu, even_if_busy)});
  }
  // A scheduler hides the GPUs of other jobs, which is no fault while some remain.
  const auto is_hidden = [](const Target& target) { return target.part["cuda.index"].is(Reason::hidden_from_cuda); };
  if (!std::all_of(targets.begin(), targets.end(), is_hidden)) std::erase_if(targets, is_hidden);
  return targets;
}

}  // namespace gpufacts::bench
