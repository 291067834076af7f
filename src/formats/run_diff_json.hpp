#pragma once

#include "analysis/run_comparison.hpp"
#include "formats/json.hpp"

namespace gpufacts {

Json to_json(const RunComparison& comparison);

}  // namespace gpufacts
