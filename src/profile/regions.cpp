#include "profile/regions.hpp"

#include "base/statistics.hpp"

namespace gpufacts::profile {

void Regions::add(const std::string& name, bool is_timed_on_gpu, const TimeSpan& span, Overlaps& overlaps) {
  auto use = std::ranges::find_if(
      uses_, [&](const RegionUse& known) { return known.name == name && known.is_timed_on_gpu == is_timed_on_gpu; });
  if (use == uses_.end() && uses_.size() == RegionUse::most_names) {
    has_too_many_names_ = true;
    return;
  }
  if (use == uses_.end()) use = uses_.insert(use, {.name = name, .is_timed_on_gpu = is_timed_on_gpu});
  ++use->count;
  use->seconds += overlaps[use - uses_.begin()].add(span.start, span.end);
  use->newest.push_back(span);
  if (use->newest.size() > RegionUse::most_spans) use->newest.pop_front();
}

std::vector<RegionUse> Regions::uses() const {
  std::vector<RegionUse> uses = uses_;
  for (RegionUse& use : uses) {
    std::vector<double> seconds;
    for (const TimeSpan& span : use.newest) seconds.push_back(span.seconds());
    use.median_seconds = median(std::move(seconds)).value();
  }
  return uses;
}

}  // namespace gpufacts::profile
