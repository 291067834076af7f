#pragma once

#include "formats/json.hpp"
#include "model/saved_run.hpp"

namespace gpufacts {

/// Whether `run` or `profile` wrote it.
bool is_saved_run(const Json& document);

/// Throws a bad_input Error that names what is wrong with it.
SavedRun run_from_json(const Json& document);

}  // namespace gpufacts
