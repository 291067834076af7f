#include <map>

#include "base/format.hpp"
#include "base/text.hpp"
#include "nvidia/nvml_queries.hpp"
#include "nvidia/probe.hpp"

namespace gpufacts {

Reading<std::vector<Process>> read_processes(nvml::Handle device) {
  using namespace nvml;
  constexpr std::array<std::pair<ProcessList, std::string_view>, 3> lists{
      {{ProcessList::compute, "compute"}, {ProcessList::graphics, "graphics"}, {ProcessList::mps, "mps"}}};
  std::vector<Process> processes;
  std::map<unsigned, std::size_t> place_of_pid;
  std::optional<Missing> no_list;
  for (const auto& [list, type] : lists) {
    const auto records = get_processes(device, list);
    if (!records && list == ProcessList::compute) no_list = records.missing();
    // The desktop alone must not pass for all that runs.
    if (no_list && !is_refusal(*no_list)) return *no_list;
    for (const ProcessV2& record : records.value_or({})) {
      // Two records in one list are two processes, even where a sandbox gives both the same PID.
      const auto known = place_of_pid.find(record.pid);
      const std::string types = known != place_of_pid.end() ? *processes[known->second].text("type") : "";
      if (types.empty() || contains(types, type)) {
        place_of_pid[record.pid] = processes.size();
        processes.emplace_back().set("pid", record.pid);
        processes.back().set("type", type);
      } else {
        processes[known->second].set("type", formatted("{}+{}", types, type));
      }
      const bool is_known = record.used_memory != unknown_amount;
      processes[place_of_pid[record.pid]].offer("used_memory",
                                                is_known ? Reading<u64>(record.used_memory) : Reason::not_supported);
    }
  }
  if (no_list && processes.empty()) return *no_list;
  return processes;
}

}  // namespace gpufacts
