#pragma once

#include <string>

#include "os/library.hpp"
#include "track/unread_regions.hpp"

namespace gpufacts::track {

/// Tells `profile` of regions, where the program runs under it.
class ProfilerLink {
 public:
  ProfilerLink();
  void tell(const std::string& name, const EndedRegion& region);

 private:
  /// The tracer may be of another release, so this never changes. It takes the name, the start and the end
  /// in seconds on the steady clock, and whether they are the GPU's.
  using AddRegion = Function<const char*, double, double, int>;

  /// Until the driver has loaded it. Empty if there is none to wait for.
  std::string awaited_library_;
  AddRegion::Pointer add_region_ = nullptr;
};

}  // namespace gpufacts::track
