#pragma once

#include "model/profile.hpp"
#include "model/tracer_protocol.hpp"

namespace gpufacts::profile {

/// What went wrong that a profile itself does not show.
struct Shortfalls {
  /// With the tracers' own words.
  std::map<protocol::Trouble, std::string> troubles;
  bool has_seen_a_process;
  bool used_other_gpus;
  bool has_too_many_regions;
  std::size_t forgotten_processes;
};

/// Why less was traced than was asked for, and what to do about it.
std::vector<Problem> problems_of_tracing(const Profile& profile, const Shortfalls& shortfalls);

Problem not_traced(std::string_view message, std::string_view advice);

}  // namespace gpufacts::profile
