#include "track/xid_watch.hpp"

namespace gpufacts::track {
namespace {

// These bound a sample's size, whatever the driver says.
constexpr std::size_t most_recent = 16;
constexpr std::size_t most_codes = 256;

}  // namespace

// The old events stay until new ones work, since they may still hold Xids.
void XidWatch::sign_up(const nvidia::Device& device, std::vector<int>& codes) {
  const auto fresh = nvidia::XidEvents::start(device);
  trouble_ = fresh ? (*fresh)->take(codes) : fresh.missing();
  retry_.note(!trouble_, steady_seconds());
  if (trouble_) return;
  events_ = *fresh;
  device_ = device;
}

void XidWatch::update(const Reading<nvidia::Device>& device, Sample& sample) {
  std::vector<int> codes;
  const std::optional<Missing> failure = events_ ? events_->take(codes) : why_missing(device);
  if (!device) {
    trouble_ = failure;
    device_.reset();
    retry_.reset();
  } else if (device_ == *device && !failure) {
    trouble_.reset();
    retry_.reset();
  } else if (retry_.is_due(steady_seconds())) {
    sign_up(*device, codes);
  }

  sample.xid_trouble = trouble_;
  for (const int code : codes) {
    if (sample.xid_counts.size() < most_codes || sample.xid_counts.contains(code)) ++sample.xid_counts[code];
    if (sample.recent_xids.size() == most_recent) sample.recent_xids.erase(sample.recent_xids.begin());
    sample.recent_xids.push_back({.code = code, .time = wall_time()});
  }
}

}  // namespace gpufacts::track
