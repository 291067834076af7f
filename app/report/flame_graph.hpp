#pragma once

#include "model/profile.hpp"
#include "report/html.hpp"

namespace gpufacts {

/// One kind of time in all of a job's processes, with callers above what they call. Empty where no stack has any.
Html flame_graph(std::string_view title, const Profile& profile, double StackUse::*seconds);

}  // namespace gpufacts
