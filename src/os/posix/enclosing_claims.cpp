#include "os/enclosing_claims.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "os/posix/procfs.hpp"
#include "os/process_tree.hpp"
#include "os/processes.hpp"

namespace gpufacts {
namespace {

constexpr const char* claims_variable = "GPUFACTS_CLAIMS";
constexpr int most_ancestors = 256;

// The kernel lists a descriptor's locks in lines such as "lock: 1: OFDLCK ADVISORY WRITE -1 00:05:7 FIRST LAST".
std::set<std::string> locks_held_by(std::int64_t pid) {
  const std::string_view file = file_of_claims();
  const std::string folder = formatted("/proc/{}/fd", pid);
  std::set<std::string> locks;
  for (const std::string& number : list_directory(folder).value_or({})) {
    if (!read_link(formatted("{}/{}", folder, number)).value_or("").ends_with(file)) continue;
    const std::string details = ProcessTree::text_of(pid, "fdinfo/" + number).value_or("");
    for (const std::string_view line : split(details, '\n')) {
      const std::vector<std::string_view> words = split(line, ' ');
      if (line.starts_with("lock:") && words.size() > 2)
        locks.insert(formatted("{}-{}", words[words.size() - 2], words.back()));
    }
  }
  return locks;
}

}  // namespace

const EnclosingClaims::Locks& EnclosingClaims::locks() {
  if (locks_) return *locks_;
  Locks& found = locks_.emplace(Locks{.of_this_process = locks_held_by(getpid()), .from_above = {}});
  std::int64_t pid = getppid();
  for (int ancestor = 0; ancestor < most_ancestors && pid > 0; ++ancestor) {
    found.from_above.merge(locks_held_by(pid));
    pid = procfs::parent_in(ProcessTree::text_of(pid, "stat").value_or("")).value_or(0);
  }
  if (const char* told = std::getenv(claims_variable)) {
    for (const std::string_view lock : split(told, ',')) found.from_above.emplace(lock);
  }
  return found;
}

bool EnclosingClaims::has(const Claim& claim) {
  return !is_our_own(claim) &&
         (locks().of_this_process.contains(claim.lock) || locks().from_above.contains(claim.lock));
}

bool EnclosingClaims::is_our_own(const Claim& claim) {
  return claim.claimant.pid == getpid() && locks().of_this_process.contains(claim.lock) &&
         !locks().from_above.contains(claim.lock);
}

std::pair<std::string, std::string> EnclosingClaims::variable_for(const std::vector<Claim>& claims) {
  std::vector<std::string> locks;
  if (const char* earlier = std::getenv(claims_variable)) locks.emplace_back(earlier);
  for (const Claim& claim : claims) locks.push_back(claim.lock);
  return {claims_variable, join(locks, ",")};
}

}  // namespace gpufacts
