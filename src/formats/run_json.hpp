#pragma once

#include "formats/json.hpp"
#include "model/run.hpp"

namespace gpufacts {

/// The document `gpufacts.run`.
Json to_json(const Run& run);

}  // namespace gpufacts
