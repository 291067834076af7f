#pragma once

#include "analysis/health/rules.hpp"
#include "model/sample.hpp"

namespace gpufacts::health {

/// The passive checks of each GPU, from samples. The kernel log's Xids are those from before sampling began.
std::vector<Check> judge_live(const std::vector<LiveGpu>& gpus, const Reading<std::vector<LoggedXid>>& logged_xids);

}  // namespace gpufacts::health
