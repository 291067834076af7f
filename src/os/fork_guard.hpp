#pragma once

namespace gpufacts {

/// Held around driver calls. A fork waits a moment for it, since a child would inherit NVML's locks held.
class ForkGuard {
 public:
  ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();
};

}  // namespace gpufacts
