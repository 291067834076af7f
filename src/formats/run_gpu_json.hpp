#pragma once

#include "formats/json_members.hpp"
#include "model/run.hpp"

namespace gpufacts {

/// A GPU's figures, and under `recording` all that they were worked out from. Outages are among the run's problems.
Json run_gpu_json(const RunGpu& gpu);
RunGpu run_gpu_in(const MemberReader& saved, double duration, Timelines timelines);

/// In percent, to a tenth.
double coverage_percent(double share);

}  // namespace gpufacts
