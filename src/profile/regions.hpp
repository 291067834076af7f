#pragma once

#include "base/interval_union.hpp"
#include "model/profile.hpp"

namespace gpufacts::profile {

/// The regions that the trackers in a job's processes measured.
class Regions {
 public:
  /// Of one process, whose regions of one name count once where they overlap.
  using Overlaps = std::map<std::ptrdiff_t, IntervalUnion>;

  void add(const std::string& name, bool is_timed_on_gpu, const TimeSpan& span, Overlaps& overlaps);
  [[nodiscard]] std::vector<RegionUse> uses() const;
  [[nodiscard]] bool has_too_many_names() const { return has_too_many_names_; }

 private:
  std::vector<RegionUse> uses_;
  bool has_too_many_names_ = false;
};

}  // namespace gpufacts::profile
