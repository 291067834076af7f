#include "collect/activity_meter.hpp"

#include "catalog/links.hpp"
#include "catalog/product.hpp"

namespace gpufacts {
namespace {

constexpr FieldSet pcie_rates{"pcie.rx", "pcie.tx"};
constexpr FieldSet nvlink_rates{"nvlink.rx", "nvlink.tx"};

/// In bytes a second. Where it is unknown, the fastest that there is.
double link_rate_of(const Gpu& gpu) {
  constexpr int fastest_generation = 6;
  constexpr int most_lanes = 16;
  return catalog::best_pcie_rate(gpu).value_or(*catalog::pcie_bytes_per_second(fastest_generation, most_lanes));
}

// GB10 answers for a link that carries none of its traffic.
bool is_on_pcie(const Gpu& gpu) {
  const catalog::Chip* chip = catalog::Product::of(gpu).chip;
  return chip == nullptr || !chip->is_integrated();
}

}  // namespace

PcieCounters::PcieCounters(const nvidia::Device& device, double link_rate)
    : device_(device), wrap_seconds_(0x1p32 / link_rate) {
  poll();
}

double PcieCounters::next_poll() const {
  // Early enough that a late wake-up still comes before the wrap.
  constexpr double share_of_a_wrap = 0.6;
  return counters_ ? asked_at_ + share_of_a_wrap * wrap_seconds_ : retry_.due();
}

void PcieCounters::poll() {
  const double last_asked_at = std::exchange(asked_at_, steady_seconds());
  const auto counters = device_.pcie_counters();
  const double now = steady_seconds();
  // A poll that came too late may have missed a wrap, so its span does not count. The last reading may be as old as
  // the start of its call, since this thread can be held up at any point.
  if (counters && counters_ && now - last_asked_at <= wrap_seconds_) {
    for (std::size_t way = 0; way < 2; ++way) bytes_.at(way) += counters->at(way) - counters_->at(way);
    counted_seconds_ += now - polled_at_;
  }
  retry_.note(counters.has_value(), now);
  counters_ = counters;
  polled_at_ = now;
}

double PcieCounters::take(Gpu& gpu) {
  if (counters_) poll();
  const Missing why =
      counters_ ? Missing{Reason::no_data, "the counters were not polled in time"} : counters_.missing();
  gpu.set("pcie.rx", counted_seconds_ > 0 ? Reading<double>(bytes_[0] / counted_seconds_) : why);
  gpu.set("pcie.tx", counted_seconds_ > 0 ? Reading<double>(bytes_[1] / counted_seconds_) : why);
  bytes_ = {};
  return std::exchange(counted_seconds_, 0);
}

double NvLinkCounters::take(const nvidia::Device& device, Gpu& gpu) {
  const double now = steady_seconds();
  if (!retry_.is_due(now)) return 0;
  const auto before = std::exchange(bytes_, device.nvlink_counters());
  const double seconds = now - std::exchange(read_at_, now);
  retry_.note(bytes_.has_value(), now);
  // They begin again when the GPU is reset.
  if (!before || !bytes_ || bytes_->at(0) < before->at(0) || bytes_->at(1) < before->at(1)) return 0;
  gpu.set("nvlink.rx", (bytes_->at(0) - before->at(0)) / seconds);
  gpu.set("nvlink.tx", (bytes_->at(1) - before->at(1)) / seconds);
  return seconds;
}

double RateCoverage::seconds_of(const Field& field) const {
  return pcie_rates.has(field) ? pcie_seconds : nvlink_rates.has(field) ? nvlink_seconds : activity_seconds;
}

ActivityMeter::ActivityMeter(const nvidia::Device& device, std::optional<unsigned> instance)
    : device_(device), instance_(instance) {
  start_gpm();
}

void ActivityMeter::start_gpm() {
  const auto started = nvidia::Gpm::start(device_, instance_);
  gpm_ = started.value_or(nullptr);
  if (started) return;
  gpm_failure_ = started.missing();
  gpm_retry_.postpone(steady_seconds());
}

double ActivityMeter::next_poll() const {
  return std::min(counters_ ? counters_->next_poll() : never, gpm_ ? never : gpm_retry_.due());
}

void ActivityMeter::poll() {
  if (counters_ && steady_seconds() >= counters_->next_poll()) counters_->poll();
  if (!gpm_ && gpm_retry_.is_due(steady_seconds())) start_gpm();
}

double ActivityMeter::take_from_gpm(const FieldSet& rates, Gpu& gpu) {
  if (gpm_ && steady_seconds() - gpm_->sampled_at() >= nvidia::Gpm::shortest_interval) {
    const Reading<double> seconds = gpm_->measure(rates, gpu);
    // Only rates count as a success, since a vGPU's monitor starts well and then fails.
    gpm_retry_.note(seconds.has_value(), steady_seconds());
    gpm_failure_ = why_missing(seconds);
    has_measured_ |= seconds.has_value();
    if (seconds) return *seconds;
    gpm_.reset();
  }
  for (const Field* field : rates.members()) {
    // What stands there before the first rates is the reason of an earlier fault.
    const bool has_fresh_rate = has_measured_ && !gpm_failure_ && gpu.holds(*field);
    if (!has_fresh_rate) gpu.put(*field, gpm_failure_.value_or(Missing{Reason::no_data, "no new sample"}));
  }
  return 0;
}

RateCoverage ActivityMeter::take(const FieldSet& wanted, Gpu& gpu) {
  const FieldSet rates = FieldSet(wanted).remove(FieldSet::all_but(live));
  const double seconds = take_from_gpm(rates, gpu);
  RateCoverage coverage{.activity_seconds = seconds, .pcie_seconds = seconds, .nvlink_seconds = seconds};
  if (gpm_failure_ && rates.overlaps(nvlink_rates)) coverage.nvlink_seconds = nvlink_counters_.take(device_, gpu);

  const auto lacks = [&](GpuKey key) { return rates.has(key) && !gpu[key] && !gpu[key].is(Reason::no_data); };
  const bool gpm_lacks_pcie = gpm_failure_ || lacks("pcie.rx") || lacks("pcie.tx");
  if (counters_) coverage.pcie_seconds = counters_->take(gpu);
  if (seconds > 0 && !gpm_lacks_pcie) counters_.reset();
  if (!counters_ && gpm_lacks_pcie && rates.overlaps(pcie_rates) && is_on_pcie(gpu)) {
    counters_.emplace(device_, link_rate_of(gpu));
  }
  return coverage;
}

void InstanceActivity::take(const nvidia::Device& device, const FieldSet& wanted, std::vector<Gpu>& instances) {
  const FieldSet activity = FieldSet(wanted).remove(pcie_rates).remove(nvlink_rates);
  std::map<std::int64_t, Entry> present;
  for (Gpu& instance : instances) {
    const Reading<std::int64_t> id = instance.integer("mig.gpu_instance");
    if (!id) continue;
    if (!present.contains(*id)) {
      present.insert(by_id_.extract(*id));
      if (!present.contains(*id)) present.emplace(*id, Entry{ActivityMeter(device, static_cast<unsigned>(*id))});
      Entry& entry = present.at(*id);
      entry.meter.poll();
      entry.meter.take(activity, entry.rates);
    }
    for (const auto& [field, reading] : present.at(*id).rates.entries()) instance.put(*field, reading);
  }
  by_id_ = std::move(present);
}

}  // namespace gpufacts
