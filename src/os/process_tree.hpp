#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace gpufacts {

/// Follows the processes that descend from this one.
class ProcessTree {
 public:
  struct Member {
    std::int64_t parent = 0;
    std::string name{};
    bool waits_for_disk = false;
    // Since it started.
    double cpu_seconds = 0;
    double bytes_read = 0;
    double bytes_written = 0;
  };

  /// By PID. One that was seen stays a member when its parent ends.
  std::map<std::int64_t, Member> read();

  static bool has_thread_named(std::int64_t pid, std::string_view start_of_name);
  /// Those that this process may run on, or as many as its control group's quota amounts to.
  static int usable_cores();

 private:
  std::set<std::int64_t> members_;
  /// So that a look at a large machine reads only what is new.
  std::set<std::int64_t> strangers_;
};

}  // namespace gpufacts
