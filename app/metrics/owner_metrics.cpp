#include <algorithm>

#include "analysis/owners.hpp"
#include "metrics/metrics.hpp"

namespace gpufacts {
namespace {

struct OwnerSeries {
  std::string labels;
  Holding holding;
  Reading<double> part_of_the_gpu;
};

std::string owner_labels(const Owner& owner) {
  return metric_label("user", owner.user) + metric_label("job", owner.job) + metric_label("pod", owner.pod) +
         metric_label("namespace", owner.pod_namespace) + metric_label("container", owner.container);
}

std::vector<OwnerSeries> series_of(const std::vector<LiveGpu>& gpus) {
  std::vector<OwnerSeries> all;
  for (const LiveGpu& live : gpus) {
    for (const Holding& holding : holdings_of(live.gpu))
      all.push_back({gpu_labels(live.gpu) + owner_labels(holding.owner), holding, 1.0});
    for (const Gpu& instance : live.gpu.mig) {
      for (const Holding& holding : holdings_of(instance))
        all.push_back({gpu_labels(live.gpu) + instance_labels(instance) + owner_labels(holding.owner), holding,
                       part_of_the_gpu(instance, live.gpu)});
    }
  }
  return all;
}

}  // namespace

track::Needs owner_needs() {
  return {.interval_seconds = never,
          .fields = owner_fields(),
          .slow_fields = FieldSet().add<Scope::process>({"utilization.sm"})};
}

void write_owner_metrics(Exposition& out, const std::vector<LiveGpu>& gpus) {
  const std::vector<OwnerSeries> all = series_of(gpus);
  const auto family = [&](std::string_view name, std::string_view help, auto value_of) {
    out.begin(name, Exposition::gauge, help);
    for (const OwnerSeries& one : all) out.add(one.labels, value_of(one));
  };
  using One = const OwnerSeries&;
  family("gpufacts_owner_gpu_ratio", "The owner's share of the GPU, in proportion to the memory it uses",
         [](One one) { return one.part_of_the_gpu.map([&](double part) { return part * one.holding.share; }); });
  family("gpufacts_owner_memory_bytes", "GPU memory that the owner's processes hold",
         [](One one) { return one.holding.memory; });
  family("gpufacts_owner_utilization_ratio", "Share of the last seconds in which the owner's kernels ran",
         [](One one) { return one.holding.utilization.map([](double percent) { return percent / 100; }); });
  family("gpufacts_owner_idle_seconds", "Time since the driver last saw work from the owner",
         [](One one) { return one.holding.idle_seconds; });
}

}  // namespace gpufacts
