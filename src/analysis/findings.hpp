#pragma once

#include "track/recording.hpp"

namespace gpufacts::track {

/// One answer to "why is it slow?".
struct Finding {
  std::string_view id;
  std::optional<std::int64_t> gpu;
  /// Roughly the share of the working time that it accounts for, from 0 to 1.
  double weight;
  std::string evidence;
  std::string_view advice;
};

/// The weightiest first. Work that we did not start was already running when the recordings began.
std::vector<Finding> findings_in(const std::vector<Recording>& recordings, bool we_started_it);

}  // namespace gpufacts::track
