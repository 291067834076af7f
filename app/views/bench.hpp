#pragma once

#include "bench/result.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

Page bench_view(const std::vector<bench::GpuResults>& gpus, int columns);

}  // namespace gpufacts
