#pragma once

#include <functional>

#include "analysis/choice.hpp"
#include "collect/request.hpp"
#include "os/claims.hpp"

namespace gpufacts {

inline constexpr std::int64_t most_gpus_to_pick = 4096;

struct PickOptions {
  Demand demand;
  /// How patiently to ask the driver, and whether CUDA may be asked what the numbers in its variable mean.
  Request request{};
  double wait_seconds = 0;
  /// Where the chosen GPUs are claimed. Without it, they are only named.
  const Claims* claims = nullptr;
};

struct Pick {
  std::vector<std::string> uuids;  ///< Empty where too few fit.
  /// Then it says how many do, and for each of the others why not.
  std::string shortage{};
  std::vector<std::string> obstacles{};
  bool could_succeed_later = true;
  /// Of a choice: for each GPU that fits but comes last, why it does, and whether it was taken.
  std::vector<std::string> doubts{};
};

/// While it waits, it calls the function about ten times a second, and gives up if that returns false.
/// A driver that is down throws an Error.
Pick pick(const PickOptions& options, const std::function<bool(const Pick& so_far)>& keeps_waiting);
/// "20G", "20 GiB", "512MB" or "1.5g", all in powers of 1024, as GPU memory is sold. Throws a bad_input Error.
double parse_memory_size(std::string_view text);

}  // namespace gpufacts
