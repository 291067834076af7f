#pragma once

#include "model/profile.hpp"
#include "model/tracer_protocol.hpp"

namespace gpufacts::profile {

/// Why less was traced than was asked for, and what to do about it. The troubles come with the tracers' own words.
std::vector<Problem> problems_of_tracing(const Profile& profile,
                                         const std::map<protocol::Trouble, std::string>& troubles,
                                         bool used_other_gpus);

Problem not_traced(std::string_view message, std::string_view advice);

}  // namespace gpufacts::profile
