#pragma once

#include <cstdint>
#include <string>

#include <gpufacts/reading.hpp>
#include <optional>

#include "os/host.hpp"
#include "os/pods.hpp"

namespace gpufacts {

/// Times are in seconds.
struct ProcessUse {
  double started;  ///< After boot.
  double cpu_seconds;
  Reading<double> resident_bytes;
  std::int64_t threads = 1;
};

struct ProcessDetails {
  Reading<std::string> name;
  Reading<std::string> command;
  Reading<UserId> user_id;
  Reading<double> started;
  Membership membership;
  PodNames pod_names;

  static ProcessDetails unknown(const Missing& why);
};

/// Of a PID that the driver gave. Where that may belong to another namespace and the local process of that number shows
/// no sign of using a GPU, they get that reason instead. It can wait long for a process that is stuck in the driver.
ProcessDetails details_of(std::int64_t pid);

Reading<bool> has_gpu_open(std::int64_t pid);

// Unlike the details, these do not wait for the process.
Reading<ProcessUse> use_of(std::int64_t pid);
Reading<UserId> user_id_of(std::int64_t pid);
std::optional<std::int64_t> parent_of(std::int64_t pid);
bool descends_from_us(std::int64_t pid);
/// In the text of an environment, which has a NUL after each variable. Empty where it is not set.
std::string_view variable_in(std::string_view environment, std::string_view name);

/// Whether other processes may be hidden from us, or go by other PIDs.
bool is_in_child_namespace();
/// Whether we are in a container, or are denied a GPU's device node as a scheduler's jobs are.
bool may_hide_gpus();

}  // namespace gpufacts
