#pragma once

#include "analysis/health/check.hpp"
#include "formats/json.hpp"

namespace gpufacts::health {

/// The document `gpufacts.check`.
Json to_json(const std::vector<Check>& checks, const Outline& machine);
Json to_json(const std::vector<MachineChecks>& machines);
/// The inverse of the first. Throws a bad_input Error that names the key at fault.
std::vector<Check> checks_from_json(const Json& document);

/// Empty for a release that does not write it.
Outline outline_from_json(const Json& document);

}  // namespace gpufacts::health
