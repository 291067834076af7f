#pragma once

#include "formats/json.hpp"
#include "formats/saved_limits.hpp"
#include "model/run.hpp"

namespace gpufacts {

/// The document `gpufacts.run`, or `gpufacts.profile`. It holds all of the run but the events of its trace.
/// A run that would be too large to read again is thinned.
Json to_json(const Run& run);

/// Whether `run` or `profile` wrote it.
bool is_saved_run(const Json& document);
/// Masks its secrets. Throws a bad_input Error that names what is wrong with it.
Run run_from_json(const Json& document, Timelines timelines = Timelines::all);

}  // namespace gpufacts
