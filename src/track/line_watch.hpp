#pragma once

#include "job/job_watch.hpp"
#include "model/host_use.hpp"
#include "os/exit_watch.hpp"

namespace gpufacts::track {

/// Keeps the last line of the user's own Python that a job was seen at, and the first of its processes that crashed.
class LineWatch {
 public:
  /// Call it whenever the job's ranks are found anew, before the job forgets those that have ended.
  void follow(const job::Ranks& ranks, const ProcessTree::Members& members, const job::JobWatch& job);
  void look(const job::JobWatch& job);
  /// The pause between looks. A launcher may collect a crashed rank before the next one.
  void pause_until(Deadline deadline, const job::JobWatch& job);
  /// Of the thread whose stack has changed most of late, since that one most likely does the work.
  [[nodiscard]] const std::optional<Place>& last_line() const { return last_line_; }
  [[nodiscard]] const std::optional<Crash>& first_crash() const { return first_crash_; }

 private:
  struct ProcessEnd {
    ExitWatch exit;
    RankIdentity identity;
    std::optional<std::int64_t> outlived_rank{};
  };

  void note_if_crashed(std::int64_t pid, const job::JobWatch::Process& process);
  void note_survivors(const ProcessEnd& ended);

  /// By PID, for each process of the job.
  std::map<std::int64_t, ProcessEnd> endings_;
  std::int64_t last_pid_ = 0;
  bool is_outlived_ = false;
  std::optional<Place> last_line_;
  std::optional<Crash> first_crash_;
};

}  // namespace gpufacts::track
