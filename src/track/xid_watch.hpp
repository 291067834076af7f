#pragma once

#include "base/backoff.hpp"
#include "nvidia/xid_events.hpp"

namespace gpufacts::track {

/// Counts a GPU's Xids, and signs up for them again whenever that may have lapsed.
class XidWatch {
 public:
  /// It also asks for those of a GPU that is gone, since the Xid that says why comes with the loss.
  void update(const Reading<nvidia::Device>& device, Sample& sample);

 private:
  void sign_up(const nvidia::Device& device, std::vector<int>& codes);

  std::shared_ptr<nvidia::XidEvents> events_;
  /// The GPU that the events come from, until it fails.
  std::optional<nvidia::Device> device_;
  std::optional<Missing> trouble_;
  Backoff retry_;
};

}  // namespace gpufacts::track
