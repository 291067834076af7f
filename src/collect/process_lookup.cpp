#include "collect/process_lookup.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/processes.hpp"
#include "os/worker.hpp"

namespace gpufacts {
namespace {

/// A process may retitle itself, or change its user.
constexpr double seconds_to_remember = 10;
/// The kernel counts CPU time in hundredths of a second.
constexpr double shortest_cpu_span = 0.5;

constexpr FieldSet use_fields = FieldSet().add<Scope::process>({"age", "host_memory", "utilization.cpu"});
constexpr FieldSet detail_fields =
    FieldSet(use_fields)
        .add<Scope::process>({"name", "user", "command", "started", "container", "container.name", "pod", "pod.name",
                              "pod.namespace", "slurm_job"});

void for_each_claim(std::span<Gpu> gpus, const std::function<void(Gpu&, const UserId&)>& visit) {
  for (Gpu& gpu : gpus) {
    for_each_claim(gpu.mig, visit);
    if (const std::string id = gpu.text("claim.user").value_or(""); parse_integer(id)) visit(gpu, {id});
  }
}

Reading<double> age_of(const ProcessUse& use, std::optional<double> uptime) {
  if (!uptime) return Reason::no_data;
  return *uptime - use.started < -1 ? Reading<double>(Reason::implausible) : std::max(*uptime - use.started, 0.0);
}

}  // namespace

class CpuShare {
 public:
  /// Since the call before, and at the first since the process started.
  Reading<double> update(double cpu_seconds, double age) {
    if (age > age_ && (!percent_ || age - age_ >= shortest_cpu_span))
      percent_ = 100 * (cpu_seconds - std::exchange(cpu_seconds_, cpu_seconds)) / (age - std::exchange(age_, age));
    return percent_;
  }

 private:
  double cpu_seconds_ = 0;
  double age_ = 0;
  Reading<double> percent_ = Missing{Reason::no_data, "it has only just started"};
};

// A process or user is claimed just before it is looked up, so one that never answers holds one thread, and no others.
struct ProcessLookup::Known {
  struct Entry {
    ProcessDetails details = ProcessDetails::unknown({Reason::timed_out});
    double read_at = -never;
    bool is_claimed = false;
    CpuShare cpu{};

    [[nodiscard]] bool is_due() const { return !is_claimed && steady_seconds() - read_at >= seconds_to_remember; }
  };
  std::map<std::int64_t, Entry> processes;
  std::map<UserId, std::string> users;

  [[nodiscard]] std::string name_of_user(const UserId& id) const { return users.contains(id) ? users.at(id) : id.text; }

  void add_details_to(Process& process) const {
    const ProcessDetails& details = processes.at(*process.integer("pid")).details;
    process.set("name", details.name);
    process.set("command", details.command);
    process.set("user", details.user_id.map([&](const UserId& id) { return name_of_user(id); }));
    process.set("started", details.started);
    process.set("container", details.membership.container);
    process.set("container.name", details.pod_names.container);
    process.set("pod", details.membership.pod);
    process.set("pod.name", details.pod_names.pod);
    process.set("pod.namespace", details.pod_names.pod_namespace);
    process.set("slurm_job", details.membership.slurm_job);
  }

  void add_use_to(Process& process, std::optional<double> uptime) {
    const std::int64_t pid = *process.integer("pid");
    Entry& entry = processes.at(pid);
    const auto use = entry.details.started.map([&](double started) -> Reading<ProcessUse> {
      const auto now = use_of(pid);
      if (now && now->started == started) return now;
      // Its PID may be another's by now.
      entry.read_at = -never;
      entry.cpu = {};
      return Missing{Reason::no_data, "the process has ended"};
    });
    const Reading<double> age = use.map([&](const ProcessUse& now) { return age_of(now, uptime); });
    process.set("age", age);
    process.set("host_memory", use.map(&ProcessUse::resident_bytes));
    process.set("utilization.cpu",
                age.map([&](double seconds) { return entry.cpu.update(use->cpu_seconds, seconds); }));
    if (age && process["idle"]) process.set("idle", std::min(*process.number("idle"), *age));
  }

  /// Gives the owner.
  static Reading<UserId> look_up_process(Shared<Known>& shared, std::int64_t pid) {
    const bool is_ours_to_read = shared.update([&](Known& known) {
      const auto found = known.processes.find(pid);
      return found != known.processes.end() && found->second.is_due() && !std::exchange(found->second.is_claimed, true);
    });
    if (!is_ours_to_read) return Reason::not_read;
    const ProcessDetails details = details_of(pid);
    shared.update([&](Known& known) {
      Entry& entry = known.processes[pid];
      const bool is_the_same = entry.details.started == details.started;
      entry = {.details = details, .read_at = steady_seconds(), .cpu = is_the_same ? entry.cpu : CpuShare()};
    });
    return details.user_id;
  }

  static void look_up_user(Shared<Known>& shared, const UserId& id) {
    const bool is_new = shared.update([&](Known& known) { return known.users.emplace(id, id.text).second; });
    if (!is_new) return;
    const std::string name = user_name(id);
    shared.update([&](Known& known) { known.users[id] = name; });
  }
};

ProcessLookup::ProcessLookup() : known_(std::make_shared<Shared<Known>>()) {}

void ProcessLookup::describe(std::span<Gpu> gpus, const FieldSet& wanted, double patience_seconds) {
  std::set<std::int64_t> listed;
  for (Gpu& gpu : gpus) {
    if (wanted.overlaps(detail_fields))
      for_each_process(gpu, [&](const Process& process) { listed.insert(*process.integer("pid")); });
  }
  std::vector<std::int64_t> due;
  std::set<UserId> claimants;
  bool any_is_new = false;
  known_->update([&](Known& known) {
    std::erase_if(known.processes, [&](const auto& entry) { return !listed.contains(entry.first); });
    for (const std::int64_t pid : listed) {
      any_is_new |= !known.processes.contains(pid);
      if (known.processes[pid].is_due()) due.push_back(pid);
    }
    for_each_claim(gpus, [&](const Gpu&, const UserId& id) {
      if (wanted.has(GpuKey("claim.user")) && !known.users.contains(id)) claimants.insert(id);
    });
  });

  if (!due.empty() || !claimants.empty()) {
    const bool wants_users = wanted.has(ProcessKey("user"));
    const Worker lookup("processes", never, [known = known_, due, claimants, wants_users](Heartbeat&) {
      std::set<UserId> owners = claimants;
      for (const std::int64_t pid : due) {
        if (const auto owner = Known::look_up_process(*known, pid); owner && wants_users) owners.insert(*owner);
      }
      for (const UserId& owner : owners) Known::look_up_user(*known, owner);
    });
    if (any_is_new || !claimants.empty()) lookup.wait(deadline_in(patience_seconds));
  }
  known_->update([&](Known& known) {
    for_each_claim(gpus, [&](Gpu& gpu, const UserId& id) { gpu.set("claim.user", known.name_of_user(id)); });
    if (listed.empty()) return;
    const bool wants_use = wanted.overlaps(use_fields);
    const std::optional<double> uptime = wants_use ? seconds_since_boot() : std::nullopt;
    for (Gpu& gpu : gpus) {
      for_each_process(gpu, [&](Process& process) {
        known.add_details_to(process);
        if (wants_use) known.add_use_to(process, uptime);
      });
    }
  });
}

}  // namespace gpufacts
