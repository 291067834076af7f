#pragma once

#include "model/job.hpp"

namespace gpufacts::job {

/// What a process's environment and command say of how it was started.
struct Launch {
  /// The variable that gave its rank, or a blank. An inner launcher's goes first.
  std::string_view rank_variable{};
  /// Its job is not yet made opaque, and is empty where nothing names one.
  RankIdentity identity{};
  /// It starts ranks.
  bool is_launcher = false;
  /// It only runs another command, as a shell does.
  bool is_wrapper = false;
  /// Its parent started it to share its work.
  bool is_spawned = false;
  /// By its title, as vLLM and SGLang set it.
  std::optional<std::int64_t> tensor_rank{};
  std::int64_t pipeline_rank = 0;
  std::optional<std::uint16_t> nccl_port{};
};

struct ProcessTexts {
  std::string name;
  // As /proc has them, and empty where they cannot be read.
  std::string command;
  std::string environment;
  std::string cgroups;
};
Launch launch_in(const ProcessTexts& texts, const std::string& host);

}  // namespace gpufacts::job
