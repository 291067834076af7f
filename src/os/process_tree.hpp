#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include <gpufacts/reading.hpp>

namespace gpufacts {

/// Follows the processes that descend from this one, or else some others and all that descend from them.
class ProcessTree {
 public:
  struct Member {
    std::int64_t parent = 0;
    std::string name{};
    bool waits_for_disk = false;
    bool has_exited = false;
    std::int64_t threads = 1;
    double started = 0;  ///< In seconds after boot.
    // Since it started.
    double cpu_seconds = 0;
    double bytes_read = 0;
    double bytes_written = 0;
  };

  /// By PID.
  using Members = std::map<std::int64_t, Member>;

  explicit ProcessTree(std::set<std::int64_t> roots = {}) : follows_ours_(roots.empty()), members_(std::move(roots)) {}

  /// One that was seen stays a member when its parent ends.
  Members read();

  /// All of the machine's, without their transfers.
  static Members all();
  /// Of a file in /proc/PID. It may wait long for a process that is stuck in the driver.
  static Reading<std::string> text_of(std::int64_t pid, std::string_view file);
  static bool has_thread_named(std::int64_t pid, std::string_view start_of_name);
  /// Those that these processes may run on, or as many as our control group's quota amounts to. 0 is this process.
  static int usable_cores(const std::set<std::int64_t>& pids);

 private:
  /// Describes the processes that are not known yet, and lists all that are present.
  static Members all_but(const std::set<std::int64_t>& known, std::set<std::int64_t>& present);
  static void add_transfers(std::int64_t pid, Member& member);

  bool follows_ours_;
  std::set<std::int64_t> members_;
  /// So that a look at a large machine reads only what is new.
  std::set<std::int64_t> strangers_;
};

}  // namespace gpufacts
