#pragma once

#include "inject/cupti.hpp"

namespace gpufacts::inject {

/// Has CUPTI record when the host waits for the GPU, in one of two ways. Records of synchronisations see every wait,
/// but once they have been on, each call into the driver stays slow for good. Records of the runtime's calls cost
/// nothing when they are off, but serve only a program that does all its waiting through the runtime, as PyTorch does.
class WaitRecords {
 public:
  explicit WaitRecords(const Library& cupti);

  void switch_to(bool is_on);
  /// The replays of a graph in a pause are counted by CUPTI's count of calls, which must go on there at the same pace.
  void allow_for_graphs();

 private:
  const Library& cupti_;
  bool uses_calls_;
  bool is_on_ = false;
};

}  // namespace gpufacts::inject
