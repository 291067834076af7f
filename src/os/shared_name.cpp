#include "os/shared_name.hpp"

#include <array>
#include <cerrno>

#include "base/format.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "os/environment.hpp"
#include "os/file_handle.hpp"
#include "os/files.hpp"
#include "os/host.hpp"
#include "os/permissions.hpp"
#include "os/task_marks.hpp"

namespace gpufacts {
namespace {

/// A lock is held for one write. One as old as this was left by a task that was killed.
constexpr double oldest_lock_seconds = 60;
/// Both a process's start and a file's time are rounded down to this, or to less.
constexpr double clock_tick_seconds = 0.01;
constexpr int most_names_beside = 1000;

std::string variable_or_empty(const char* name) { return environment_variable(name).value_or(""); }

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

/// A signature is this and the rank. Empty where it cannot be told.
std::string job_name(const std::optional<Launcher>& launcher) {
  const std::string step = slurm_step_name();
  return step.empty() && launcher ? launcher->name : step;
}

double modified_seconds(const FileStatus& status) { return 1e-9 * static_cast<double>(status.modified_nanoseconds); }

double seconds_now() { return std::chrono::duration<double>(wall_time().time_since_epoch()).count(); }

FileHandle create_new(const std::string& path) { return open_file(path, Opening::create, audience_of_a_new_output()); }

/// In the same folder, and never too long a name.
std::string lock_for(const std::string& path) {
  return formatted("{}.gpufacts-{:x}.lock", folder_of(path), std::hash<std::string_view>()(file_name_of(path)));
}

void remove_if_abandoned(const std::string& lock) {
  const auto is_old_at = [&](double now) {
    const std::optional<FileStatus> status = status_of(lock);
    return status && now - modified_seconds(*status) >= oldest_lock_seconds;
  };
  if (!is_old_at(seconds_now())) return;
  // Our clock may be ahead of the file server's, so a file that is made now has the last word.
  const std::optional<std::string> probe = create_beside(lock);
  if (!probe) return;
  if (const auto fresh = status_of(*probe); fresh && is_old_at(modified_seconds(*fresh))) remove_file(lock);
  remove_file(*probe);
}

}  // namespace

SharedName::SharedName(std::string path) : path_(std::move(path)), at_start_(version_of(path_)) {}

std::optional<FileStatus> SharedName::version_of(const std::string& path) {
  const std::optional<FileStatus> cached = status_of(path);
  if (cached && cached->kind != FileStatus::Kind::regular) return std::nullopt;
  // NFS answers `stat` from its cache, but asks the server when a file is opened.
  const FileHandle file = open_file(path, Opening::read_without_waiting);
  std::optional<FileStatus> version = file.is_open() ? status_of(file) : status_of(path);
  // A disk gets another number when an automounter mounts it again.
  if (version) version->identity.first = 0;
  return version;
}

bool SharedName::is_of_another_task(double now) const {
  const std::optional<FileStatus> version = version_of(path_);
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
  const double age = now - modified_seconds(*version);
  return launcher && age < launcher->seconds_since_start + doubt;
}

void SharedName::sign(const std::string& path) {
  const std::string rank = rank_setting();
  if (!rank.empty()) put_signature_on(path, job_name(launcher_of(rank)) + rank);
}

// A file that is made with O_EXCL is the one lock that every shared file system has.
SharedName::Claim::Claim(const SharedName& name) {
  const std::string lock = lock_for(name.path_);
  remove_if_abandoned(lock);
  const FileHandle file = create_new(lock);
  // Nobody waits: its holder either writes the file, or finds that another task has.
  if (!file.is_open() && errno == EEXIST) return;
  if (file.is_open()) lock_ = lock;
  const std::optional<FileStatus> status = status_of(file);
  is_granted_ = !name.is_of_another_task(status ? modified_seconds(*status) : seconds_now());
}

SharedName::Claim::~Claim() {
  if (!lock_.empty()) remove_file(lock_);
}

std::optional<std::string> create_beside(const std::string& path) {
  const std::string name = file_name_of(path);
  const std::size_t dot = name.rfind('.');
  const std::size_t end = dot == std::string_view::npos || dot == 0 ? path.size() : path.size() - name.size() + dot;
  const std::string stem =
      formatted("{}-{}-{}", path.substr(0, end), host_names().value_or(HostNames()).host, own_pid());
  // Containers may have both the host's name and the PID in common.
  for (int count = 1; count <= most_names_beside; ++count) {
    const std::string beside = stem + (count > 1 ? formatted("-{}", count) : "") + path.substr(end);
    const FileHandle file = create_new(beside);
    if (!file.is_open() && errno == EEXIST) continue;
    if (!file.is_open()) break;
    if (!take_permissions_of(path, file)) give_usual_permissions(file);
    return beside;
  }
  return std::nullopt;
}

}  // namespace gpufacts
