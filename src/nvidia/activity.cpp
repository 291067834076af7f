#include "nvidia/activity.hpp"

#include <limits>
#include <thread>

#include "base/time.hpp"
#include "catalog/links.hpp"

namespace gpufacts {
namespace {
using namespace nvml;

constexpr double never = std::numeric_limits<double>::infinity();

struct Metric {
  GpmMetricId id;
  GpuKey key;
  bool is_on_request = false;
};

// The first costs 2 ms of CPU, and each other 3 µs. A GPU without NVLinks gives 0 for theirs.
constexpr std::array gpm_metrics{
    Metric{gpm_graphics, "activity.graphics", true},
    Metric{gpm_sm, "activity.sm"},
    Metric{gpm_occupancy, "activity.occupancy"},
    Metric{gpm_tensor, "activity.tensor"},
    Metric{gpm_fp16, "activity.fp16"},
    Metric{gpm_fp32, "activity.fp32"},
    Metric{gpm_fp64, "activity.fp64"},
    Metric{gpm_memory, "activity.memory"},
    Metric{gpm_pcie_rx, "pcie.rx"},
    Metric{gpm_pcie_tx, "pcie.tx"},
    Metric{gpm_nvlink_rx, "nvlink.rx", true},
    Metric{gpm_nvlink_tx, "nvlink.tx", true},
};

double seconds_to_wrap(Handle device) {
  constexpr unsigned fastest_generation = 6;
  const double rate =
      catalog::pcie_bytes_per_second(get(DeviceGetMaxPcieLinkGeneration, device).value_or(fastest_generation),
                                     get(DeviceGetMaxPcieLinkWidth, device).value_or(16))
          .value_or(*catalog::pcie_bytes_per_second(fastest_generation, 16));
  return 0x1p32 / rate;
}

}  // namespace

FieldSet activity_fields() {
  FieldSet fields;
  for (const Metric& metric : gpm_metrics) fields.add(metric.key);
  return fields;
}

PcieCounters::PcieCounters(Handle device) : device_(device), wrap_seconds_(seconds_to_wrap(device)) { poll(); }

double PcieCounters::next_poll() const {
  if (counters_.is(Reason::not_supported) || counters_.is(Reason::driver_too_old)) return never;
  return asked_at_ + (counters_ ? 0.6 * wrap_seconds_ : 1);
}

void PcieCounters::poll() {
  const double last_asked_at = std::exchange(asked_at_, steady_seconds());
  const auto counters =
      combine(get_field(device_, pcie_rx_bytes), get_field(device_, pcie_tx_bytes), [](double in, double out) {
        return std::array{static_cast<std::uint32_t>(static_cast<u64>(in)),
                          static_cast<std::uint32_t>(static_cast<u64>(out))};
      });
  const double now = steady_seconds();
  // A poll that came too late may have missed a wrap, so its span does not count. The last reading may be as old as
  // the start of its call, since this thread can be held up at any point.
  if (counters && counters_ && now - last_asked_at <= wrap_seconds_) {
    for (std::size_t way = 0; way < 2; ++way) bytes_.at(way) += counters->at(way) - counters_->at(way);
    counted_seconds_ += now - polled_at_;
  }
  counters_ = counters;
  polled_at_ = now;
}

void PcieCounters::take(Gpu& gpu) {
  if (next_poll() != never) poll();
  const Missing why =
      counters_ ? Missing{Reason::no_data, "the counters were not polled in time"} : counters_.missing();
  gpu.set("pcie.rx", counted_seconds_ > 0 ? Reading<double>(bytes_[0] / counted_seconds_) : why);
  gpu.set("pcie.tx", counted_seconds_ > 0 ? Reading<double>(bytes_[1] / counted_seconds_) : why);
  bytes_ = {};
  counted_seconds_ = 0;
}

ActivityMeter::ActivityMeter(Handle device, bool counts_pcie)
    : device_(device), counts_pcie_(counts_pcie), gpm_(device), taken_at_(steady_seconds()) {
  if (gpm_.failure() && counts_pcie_) counters_.emplace(device_);
}

double ActivityMeter::next_poll() const { return counters_ ? counters_->next_poll() : never; }

void ActivityMeter::poll() {
  if (steady_seconds() >= next_poll()) counters_->poll();
}

bool ActivityMeter::is_ready() const { return steady_seconds() - taken_at_ >= Gpm::shortest_interval; }

double ActivityMeter::take(Gpu& gpu, const FieldSet& wanted) {
  std::vector<GpmMetricId> ids;
  std::vector<const Field*> fields;
  for (const Metric& metric : gpm_metrics) {
    const Field& field = metric.key;
    if (metric.is_on_request && !wanted.has(field)) continue;
    ids.push_back(metric.id);
    fields.push_back(&field);
  }
  const std::vector<Reading<double>> readings = gpm_.measure(ids);
  const double now = steady_seconds();
  for (std::size_t i = 0; i < ids.size(); ++i) {
    const bool is_share = fields[i]->unit == Unit::percent;
    gpu.put(
        *fields[i],
        to_value(readings[i].map([&](double value) { return is_share ? std::min(value, 100.0) : value * mebibyte; })));
  }
  if (counters_) {
    counters_->take(gpu);
  } else if (counts_pcie_ && (gpm_.failure() || gpu["pcie.rx"].is(Reason::not_supported))) {
    counters_.emplace(device_);
  }
  return now - std::exchange(taken_at_, now);
}

Gpu watch_activity(Handle device, const FieldSet& wanted) {
  ActivityMeter meter(device, wanted.overlaps({"pcie.rx", "pcie.tx"}));
  const double end = steady_seconds() + 0.2;
  for (double now = steady_seconds(); now < end; now = steady_seconds()) {
    std::this_thread::sleep_for(std::chrono::duration<double>(std::min(end, meter.next_poll()) - now));
    meter.poll();
  }
  Gpu gpu;
  meter.take(gpu, wanted);
  gpu.keep_only(wanted);
  return gpu;
}

}  // namespace gpufacts
