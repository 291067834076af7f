#pragma once

#include "model/bench_result.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

Page bench_view(const std::vector<bench::GpuResults>& gpus, int columns);

}  // namespace gpufacts
