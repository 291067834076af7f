#include "os/shared_name.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/descriptor.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/permissions.hpp"
#include "os/procfs.hpp"

namespace gpufacts {
namespace {

constexpr const char* signature_attribute = "user.gpufacts.task";
/// A lock is held for one write. One as old as this was left by a task that was killed.
constexpr double oldest_lock_seconds = 60;
/// Both a process's start and a file's time are rounded down to this, or to less.
constexpr double clock_tick_seconds = 0.01;
constexpr int most_wrappers_of_a_task = 16;
constexpr int most_names_beside = 1000;

std::string variable_or_empty(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Such as "RANK=3". Empty unless this is one of several tasks.
std::string rank_setting() {
  // The innermost launcher is the first. A batch script has SLURM_PROCID and SLURM_NTASKS too, but is no step.
  constexpr auto launchers = std::to_array<std::pair<const char*, const char*>>({
      {"RANK", "WORLD_SIZE"},
      {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
      {"PMI_RANK", "PMI_SIZE"},
      {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
  });
  for (const auto& [rank, size] : launchers) {
    const std::string value = variable_or_empty(rank);
    if (!value.empty() && parse_integer(variable_or_empty(size)) > 1) return formatted("{}={}", rank, value);
  }
  return "";
}

/// What is the same on all hosts of one `srun`, and in no other. Empty elsewhere.
std::string slurm_step_name() {
  const std::string step = variable_or_empty("SLURM_STEP_ID");
  if (step.empty() || parse_integer(variable_or_empty("SLURM_STEP_NUM_TASKS")) <= 1) return "";
  return formatted("{}.{}.{} ", variable_or_empty("SLURM_JOB_ID"), step, variable_or_empty("SLURM_RESTART_COUNT"));
}

std::string signature_on(const std::string& path) {
  std::array<char, 256> text{};
  const ssize_t size = getxattr(path.c_str(), signature_attribute, text.data(), text.size());
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

struct Launcher {
  std::string name;
  double seconds_since_start;
};

/// The nearest ancestor that was not given this rank itself.
std::optional<Launcher> launcher_of(const std::string& rank) {
  std::int64_t pid = getppid();
  for (int depth = 0;; ++depth) {
    const Reading<std::string> stat = read_file(formatted("/proc/{}/stat", pid));
    if (!stat) return std::nullopt;
    const std::string environment = read_file(formatted("/proc/{}/environ", pid)).value_or("");
    const std::int64_t parent = procfs::parent_in(*stat).value_or(0);
    if (contains('\0' + environment, '\0' + rank + '\0') && parent > 0 && depth < most_wrappers_of_a_task) {
      pid = parent;
      continue;
    }
    const Reading<procfs::ProcessUse> use = procfs::use_in(*stat);
    timespec now{};
    if (!use || clock_gettime(CLOCK_BOOTTIME, &now) != 0) return std::nullopt;
    return Launcher{.name = formatted("{}.{}.{} ", host_names().value_or(HostNames()).host, pid, use->started),
                    .seconds_since_start =
                        static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec) - use->started};
  }
}

/// A signature is this and the rank. Empty where it cannot be told.
std::string job_name(const std::optional<Launcher>& launcher) {
  const std::string step = slurm_step_name();
  return step.empty() && launcher ? launcher->name : step;
}

std::int64_t nanoseconds_of(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

Descriptor create_new(const std::string& path) {
  return Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode_for_a_new_output()));
}

/// In the same folder, and never too long a name.
std::string lock_for(const std::string& path) {
  return formatted("{}.gpufacts-{:x}.lock", folder_of(path), std::hash<std::string_view>()(base_name(path)));
}

void remove_if_abandoned(const std::string& lock) {
  struct stat status {};
  if (stat(lock.c_str(), &status) != 0 || std::difftime(time(nullptr), status.st_mtime) < oldest_lock_seconds) return;
  // Our clock may be ahead of the file server's, so a file that is made now has the last word.
  const std::optional<std::string> probe = create_beside(lock);
  struct stat now {};
  if (probe && stat(probe->c_str(), &now) == 0 && stat(lock.c_str(), &status) == 0 &&
      std::difftime(now.st_mtime, status.st_mtime) >= oldest_lock_seconds) {
    unlink(lock.c_str());
  }
  if (probe) unlink(probe->c_str());
}

}  // namespace

SharedName::SharedName(std::string path) : path_(std::move(path)), at_start_(version_of(path_)) {}

std::optional<SharedName::Version> SharedName::version_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) return std::nullopt;
  // NFS answers `stat` from its cache, but asks the server when a file is opened.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if ((file.is_open() ? fstat(file.number(), &status) : stat(path.c_str(), &status)) != 0) return std::nullopt;
  return Version{
      .inode = status.st_ino, .size = status.st_size, .modified_nanoseconds = nanoseconds_of(status.st_mtim)};
}

bool SharedName::is_of_another_task(double now) const {
  const std::optional<Version> version = version_of(path_);
  if (!version) return false;
  if (version != at_start_) return true;
  // It was there before this task, but a quick one of the same job may have ended by then.
  const std::string rank = rank_setting();
  if (rank.empty()) return false;
  const std::optional<Launcher> launcher = launcher_of(rank);
  const std::string job = job_name(launcher);
  const std::string signature = signature_on(path_);
  if (!job.empty() && signature.starts_with(job)) return signature != job + rank;
  // In doubt, a file that another launcher's task has signed is an earlier job's, and any other is kept.
  const double doubt = signature.empty() ? clock_tick_seconds : -clock_tick_seconds;
  const double age = now - 1e-9 * static_cast<double>(version->modified_nanoseconds);
  return launcher && age < launcher->seconds_since_start + doubt;
}

void SharedName::sign(const std::string& path) {
  const std::string rank = rank_setting();
  if (rank.empty()) return;
  const std::string signature = job_name(launcher_of(rank)) + rank;
  // Where a file system has no such attributes, the file's age alone decides.
  setxattr(path.c_str(), signature_attribute, signature.data(), signature.size(), 0);
}

// A file that is made with O_EXCL is the one lock that every shared file system has.
SharedName::Claim::Claim(const SharedName& name) {
  const std::string lock = lock_for(name.path_);
  remove_if_abandoned(lock);
  const Descriptor file = create_new(lock);
  // Nobody waits: its holder either writes the file, or finds that another task has.
  if (!file.is_open() && errno == EEXIST) return;
  struct stat status {};
  if (file.is_open()) lock_ = lock;
  if (!file.is_open() || fstat(file.number(), &status) != 0) clock_gettime(CLOCK_REALTIME, &status.st_mtim);
  is_granted_ = !name.is_of_another_task(1e-9 * static_cast<double>(nanoseconds_of(status.st_mtim)));
}

SharedName::Claim::~Claim() {
  if (!lock_.empty()) unlink(lock_.c_str());
}

std::optional<std::string> create_beside(const std::string& path) {
  const std::string_view name = base_name(path);
  const std::size_t dot = name.rfind('.');
  const std::size_t end = dot == std::string_view::npos || dot == 0 ? path.size() : path.size() - name.size() + dot;
  const std::string stem =
      formatted("{}-{}-{}", path.substr(0, end), host_names().value_or(HostNames()).host, own_pid());
  // Containers may have both the host's name and the PID in common.
  for (int count = 1; count <= most_names_beside; ++count) {
    const std::string beside = stem + (count > 1 ? formatted("-{}", count) : "") + path.substr(end);
    const Descriptor file = create_new(beside);
    if (!file.is_open() && errno == EEXIST) continue;
    if (!file.is_open()) break;
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !set_permissions(file, status.st_mode & ACCESSPERMS)) {
      give_usual_permissions(file);
    }
    return beside;
  }
  return std::nullopt;
}

}  // namespace gpufacts
