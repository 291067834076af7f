#include "track/ownership.hpp"

#include "base/text.hpp"
#include "os/host.hpp"
#include "os/processes.hpp"

namespace gpufacts::track {

SeenProcess::Owner owner_of(const Process& process, bool was_there_before) {
  using enum SeenProcess::Owner;
  const std::int64_t pid = *process.integer("pid");
  // The same number may mean another process here.
  if (process["name"].is(Reason::other_namespace)) return unknown;
  if (!was_there_before && descends_from_us(pid)) return us;
  // A container's list may lack our process, or give one PID to all. An MPS server works for its clients.
  if (is_in_child_namespace() || contains(process.text("name").value_or(""), "nvidia-cuda-mps")) return unknown;
  if (was_there_before) return someone_else;

  // A daemon may have started it for the command: as root, as us, or as anyone in a container.
  const Reading<UserId> user = user_id_of(pid);
  const bool is_another_users = user && !is_the_system(*user) && *user != own_user_id();
  return is_another_users && process["container"].is(Reason::no_data) ? someone_else : unknown;
}

}  // namespace gpufacts::track
