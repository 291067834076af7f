#pragma once

#include "formats/json_object.hpp"
#include "model/profile.hpp"

namespace gpufacts {

/// What a profile has beyond a run.
void add_profile(JsonObject& document, const Profile& profile);

/// Null for what it lacks.
void add_place(JsonObject& object, const Place& place);

}  // namespace gpufacts
