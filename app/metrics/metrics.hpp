#pragma once

#include "analysis/health/check.hpp"
#include "metrics/exposition.hpp"
#include "model/live_host.hpp"
#include "model/sample.hpp"
#include "track/needs.hpp"

namespace gpufacts {

// What a sampler must read: always, and besides for each further set.
track::Needs metric_needs();
track::Needs dcgm_needs();
track::Needs owner_needs();

/// A pod's own host name changes with each pod, so its node's comes in NODE_NAME, as it does for dcgm-exporter.
std::optional<std::string> kubernetes_node();

void write_metrics(Exposition& out, const System& system, const std::vector<LiveGpu>& gpus,
                   const std::vector<health::Check>& checks);
void write_node_metrics(Exposition& out, const Snapshot& machine);
/// Under dcgm-exporter's names, units and labels.
void write_dcgm_metrics(Exposition& out, const LiveHost& host, const std::vector<LiveGpu>& gpus, bool with_owners);
void write_owner_metrics(Exposition& out, const std::vector<LiveGpu>& gpus);

std::string gpu_labels(const Gpu& gpu);
std::string instance_labels(const Gpu& instance);

/// A flag is 0 or 1.
Reading<double> metric_value(const Reading<Value>& reading);
/// Nothing of a GPU that does not answer.
Reading<double> metric_value(const Gpu& gpu, const Field& field);
/// Since sampling began. Like every counter, it has no value while it cannot advance.
Reading<double> energy_total(const LiveGpu& live);

}  // namespace gpufacts
