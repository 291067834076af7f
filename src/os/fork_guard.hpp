#pragma once

namespace gpufacts::track {

/// Held around a sampler's driver calls. A fork waits a moment for it, since a child would inherit NVML's locks held.
class InDriver {
 public:
  InDriver();
  InDriver(const InDriver&) = delete;
  InDriver& operator=(const InDriver&) = delete;
  ~InDriver();
};

}  // namespace gpufacts::track
