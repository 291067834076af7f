#include "collect/process_lookup.hpp"

#include <cmath>
#include <map>
#include <set>

#include "os/host.hpp"
#include "os/procfs.hpp"
#include "os/worker.hpp"

namespace gpufacts {
namespace {

/// A process may retitle itself, or change its user.
constexpr double seconds_to_remember = 10;

constexpr FieldSet detail_fields =
    FieldSet().add<Scope::process>({"name", "user", "command", "age", "container", "pod", "slurm_job"});

void for_each_process(std::span<Gpu> gpus, const std::function<void(Process&)>& visit) {
  for (Gpu& gpu : gpus) {
    for_each_process(gpu.mig, visit);
    if (!gpu.processes) continue;
    std::vector<Process> processes = *gpu.processes;
    for (Process& process : processes) visit(process);
    gpu.processes = std::move(processes);
  }
}

}  // namespace

// A process or user is claimed just before it is looked up, so one that never answers holds one thread, and no others.
struct ProcessLookup::Known {
  struct Entry {
    procfs::ProcessDetails details = procfs::ProcessDetails::unknown({Reason::timed_out});
    double read_at = -never;
    bool is_claimed = false;

    [[nodiscard]] bool is_due() const { return !is_claimed && steady_seconds() - read_at >= seconds_to_remember; }
  };
  std::map<std::int64_t, Entry> processes;
  std::map<std::int64_t, std::string> users;

  void add_to(Process& process) const {
    const Entry& entry = processes.at(*process.integer("pid"));
    const procfs::ProcessDetails& details = entry.details;
    process.set("name", details.name);
    process.set("command", details.command);
    process.set("user", details.user_id.map(
                            [&](std::int64_t id) { return users.contains(id) ? users.at(id) : std::to_string(id); }));
    process.set("age", details.age.map([&](double age) { return age + std::floor(steady_seconds() - entry.read_at); }));
    process.set("container", details.membership.container);
    process.set("pod", details.membership.pod);
    process.set("slurm_job", details.membership.slurm_job);
  }

  /// Gives the owner.
  static Reading<std::int64_t> look_up_process(Shared<Known>& shared, std::int64_t pid) {
    const bool is_ours_to_read = shared.update([&](Known& known) {
      const auto found = known.processes.find(pid);
      return found != known.processes.end() && found->second.is_due() && !std::exchange(found->second.is_claimed, true);
    });
    if (!is_ours_to_read) return Reason::not_read;
    const procfs::ProcessDetails details = procfs::details_of(pid);
    shared.update([&](Known& known) { known.processes[pid] = {.details = details, .read_at = steady_seconds()}; });
    return details.user_id;
  }

  static void look_up_user(Shared<Known>& shared, std::int64_t id) {
    const bool is_new = shared.update([&](Known& known) { return known.users.emplace(id, std::to_string(id)).second; });
    if (!is_new) return;
    const std::string name = user_name(id);
    shared.update([&](Known& known) { known.users[id] = name; });
  }
};

ProcessLookup::ProcessLookup() : known_(std::make_shared<Shared<Known>>()) {}

void ProcessLookup::describe(std::span<Gpu> gpus, const FieldSet& wanted, double patience_seconds) {
  if (!wanted.overlaps(detail_fields)) return;
  std::set<std::int64_t> listed;
  for_each_process(gpus, [&](const Process& process) { listed.insert(*process.integer("pid")); });
  std::vector<std::int64_t> due;
  bool any_is_new = false;
  known_->update([&](Known& known) {
    std::erase_if(known.processes, [&](const auto& entry) { return !listed.contains(entry.first); });
    for (const std::int64_t pid : listed) {
      any_is_new |= !known.processes.contains(pid);
      if (known.processes[pid].is_due()) due.push_back(pid);
    }
  });

  if (!due.empty()) {
    const bool wants_users = wanted.has(Key<Scope::process>("user"));
    const Worker lookup("processes", never, [known = known_, due, wants_users](Heartbeat&) {
      std::set<std::int64_t> owners;
      for (const std::int64_t pid : due) {
        if (const auto owner = Known::look_up_process(*known, pid); owner && wants_users) owners.insert(*owner);
      }
      for (const std::int64_t owner : owners) Known::look_up_user(*known, owner);
    });
    if (any_is_new) lookup.wait(deadline_in(patience_seconds));
  }
  known_->update([&](const Known& known) { for_each_process(gpus, [&](Process& process) { known.add_to(process); }); });
}

}  // namespace gpufacts
