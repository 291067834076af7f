#pragma once

#include "model/profile.hpp"
#include "report/html.hpp"

namespace gpufacts {

/// The step, the kernels and the idle time. Empty where nothing was traced.
Html profile_section(const Profile& profile);

}  // namespace gpufacts
