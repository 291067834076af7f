#include "analysis/holders.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {

std::string job_of(const Process& process) {
  if (const auto job = process.text("slurm_job")) return "slurm " + *job;
  if (const auto name = process.text("pod.name"))
    return formatted("pod {}/{}", process.text("pod.namespace").value_or(""), *name);
  if (const auto pod = process.text("pod")) return "pod " + pod->substr(0, 8);
  return process.text("container")
      .map([](const std::string& id) { return "container " + id.substr(0, 12); })
      .value_or("");
}

Reading<std::string> short_command(const Process& process) {
  return either(process.text("command"), process.text("name")).map([](const std::string& command) {
    // On Windows it has no arguments, and its folders often have spaces.
    if (is_a_windows_path(command)) return std::string(base_name(command));
    return command.substr(command.substr(0, command.find(' ')).rfind('/') + 1);
  });
}

std::optional<std::string> claimant_of(const Gpu& gpu) {
  if (!gpu["claim.pid"]) return std::nullopt;
  return formatted("{}'s pick (PID {})", gpu.text("claim.user").value_or("someone"), *gpu.shown("claim.pid"));
}

std::vector<const Process*> holders_of(const Gpu& gpu) {
  std::vector<const Process*> processes;
  for_each_listed(gpu, [&](const Gpu&, const Process& process) { processes.push_back(&process); });
  const auto computes = [](const Process* process) { return is_compute(*process); };
  if (std::ranges::any_of(processes, computes)) std::erase_if(processes, std::not_fn(computes));
  std::ranges::stable_sort(processes, std::greater(),
                           [](const Process* one) { return one->number("used_memory").value_or(0); });
  return processes;
}

}  // namespace gpufacts
