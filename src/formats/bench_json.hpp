#pragma once

#include "formats/json.hpp"
#include "model/bench_result.hpp"

namespace gpufacts::bench {

/// The document `gpufacts.bench`.
Json to_json(const std::vector<GpuResults>& gpus, bool was_interrupted);

}  // namespace gpufacts::bench
