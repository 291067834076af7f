#pragma once

#include "analysis/health/check.hpp"
#include "metrics/exposition.hpp"
#include "track/monitor.hpp"

namespace gpufacts {

/// What a sampler must read for both sets of metrics.
track::Needs metric_needs();

void write_metrics(Exposition& out, const System& system, const std::vector<track::LiveGpu>& gpus,
                   const std::vector<health::Check>& checks);
/// Under dcgm-exporter's names, units and labels.
void write_dcgm_metrics(Exposition& out, const System& system, const std::vector<track::LiveGpu>& gpus);

/// A flag is 0 or 1.
Reading<double> metric_value(const Reading<Value>& reading);
/// The running sum of a channel since sampling began.
Reading<double> running_total(const track::LiveGpu& live, track::Channel channel);

}  // namespace gpufacts
