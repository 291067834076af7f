#include "analysis/owners.hpp"

#include <algorithm>

#include "analysis/availability.hpp"
#include "analysis/holders.hpp"

namespace gpufacts {
namespace {

Owner owner_of(const Process& process) {
  constexpr std::size_t short_id = 12;
  return {
      .user = process.text("user").value_or(""),
      .job = process.text("slurm_job").value_or(""),
      .pod = either(process.text("pod.name"), process.text("pod")).value_or(""),
      .pod_namespace = process.text("pod.namespace").value_or(""),
      .container = process.text("container.name").value_or(process.text("container").value_or("").substr(0, short_id))};
}

void merge(Holding& sum, const Holding& more) {
  sum.memory = combine(sum.memory, more.memory, std::plus<>());
  sum.utilization = combine(sum.utilization, more.utilization, std::plus<>());
  sum.idle_seconds = combine(sum.idle_seconds, more.idle_seconds, [](double a, double b) { return std::min(a, b); });
}

void divide(std::vector<Holding>& holdings) {
  Reading<double> total = 0.0;
  for (const Holding& holding : holdings) total = combine(total, holding.memory, std::plus<>());
  for (Holding& holding : holdings)
    holding.share = total.value_or(0) > 0 ? *holding.memory / *total : 1 / static_cast<double>(holdings.size());
}

}  // namespace

FieldSet owner_fields() {
  return FieldSet{"claim.user"}.add<Scope::process>(
      {"user", "slurm_job", "pod", "pod.name", "pod.namespace", "container", "container.name", "used_memory", "idle"});
}

// The compute instances of one GPU instance share its memory, and so its part of the GPU.
Reading<double> part_of_the_gpu(const Gpu& instance, const Gpu& gpu) {
  const auto sharers =
      std::ranges::count(gpu.mig, instance["mig.gpu_instance"], [](const Gpu& one) { return one["mig.gpu_instance"]; });
  return combine(instance.number("memory.total"), gpu.number("memory.total"), [&](double part, double whole) {
    return part / whole / static_cast<double>(instance["mig.gpu_instance"] ? sharers : 1);
  });
}

std::vector<Holding> holdings_of(const Gpu& part) {
  if (!part.mig.empty() || is_taken(part) != true) return {};
  std::vector<Holding> holdings;
  for (const Process* process : holders_of(part)) {
    const Holding its{owner_of(*process), process->number("used_memory"), process->number("utilization.sm"),
                      process->number("idle")};
    const auto same = std::ranges::find(holdings, its.owner, &Holding::owner);
    same != holdings.end() ? merge(*same, its) : holdings.push_back(its);
  }
  if (holdings.empty()) {
    const Missing unlisted{Reason::no_data, "no process is listed"};
    holdings.push_back({{part.text("claim.user").value_or("")}, part.number("memory.used"), unlisted, unlisted});
  }
  std::ranges::stable_sort(holdings, std::greater(), [](const Holding& one) { return one.memory.value_or(0); });
  for (; holdings.size() > most_holdings; holdings.pop_back()) {
    holdings[most_holdings - 1].owner = {.user = std::string(other_users)};
    merge(holdings[most_holdings - 1], holdings.back());
  }
  divide(holdings);
  return holdings;
}

}  // namespace gpufacts
