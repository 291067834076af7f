#include "nvidia/gpm.hpp"

#include <cmath>

#include "model/reasons.hpp"

namespace gpufacts::nvml {

Gpm::Gpm(Handle device) : device_(device) {
  const Reading<GpmSupport> support = get(GpmQueryDeviceSupport, device);
  if (!support && !support.is(Reason::not_supported)) {
    failure_ = support.missing();
  } else if (!support || support->is_supported == 0) {
    failure_ = unsupported("it takes GPM, the performance monitor of Hopper and later");
  } else {
    earlier_.reset(get(GpmSampleAlloc).value_or(nullptr));
    later_.reset(get(GpmSampleAlloc).value_or(nullptr));
    const int status = earlier_ && later_ ? call(GpmSampleGet, device, earlier_.get()) : not_supported;
    if (status != success) failure_ = missing_for(status);
  }
}

std::vector<Reading<double>> Gpm::measure(const std::vector<GpmMetricId>& metrics) {
  const auto none = [&](const Missing& why) { return std::vector<Reading<double>>(metrics.size(), why); };
  if (failure_) return none(*failure_);
  const auto request = std::make_unique<GpmRequest>();
  int status = call(GpmSampleGet, device_, later_.get());
  if (status == success) {
    request->earlier = earlier_.get();
    request->later = later_.get();
    for (const GpmMetricId id : metrics) request->metrics.at(request->count++).id = id;
    status = call(GpmMetricsGet, request.get());
    std::swap(earlier_, later_);
  }
  // A profiler can take the counters for a moment; a vGPU's fail every time.
  constexpr int most_failures = 3;
  failures_in_a_row_ = status == success ? 0 : failures_in_a_row_ + 1;
  if (failures_in_a_row_ == most_failures || status == not_supported) failure_ = missing_for(status);
  if (status != success) return none(missing_for(status));

  std::vector<Reading<double>> readings;
  for (std::size_t i = 0; i < metrics.size(); ++i) {
    const GpmMetric& metric = request->metrics.at(i);
    const Reading<double> value =
        std::isfinite(metric.value) && metric.value >= 0 ? Reading<double>(metric.value) : Reason::implausible;
    readings.push_back(metric.status == success ? value : missing_for(metric.status));
  }
  return readings;
}

}  // namespace gpufacts::nvml
