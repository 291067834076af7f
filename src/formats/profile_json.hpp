#pragma once

#include "formats/json_members.hpp"
#include "model/run.hpp"

namespace gpufacts {

/// What a profile has beyond a run.
void add_profile(JsonObject& document, const Run& run);
/// Without its problems. The run must have its GPUs.
Profile profile_in(const MemberReader& document, const Run& run);

}  // namespace gpufacts
