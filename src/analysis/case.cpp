#include "analysis/case.hpp"

#include "base/format.hpp"

namespace gpufacts {

bool Case::has_spare_memory() const {
  constexpr double most_used_share = 0.6;
  const Reading<double> total = work.recording().gpu.number("memory.total");
  const Reading<double> peak = work.recording().peak_memory();
  // JAX takes most of the memory at its start, whatever it needs.
  return !total || !peak || *peak < most_used_share * *total || framework() == Framework::jax;
}

std::string Case::pointer_to_profile(std::string_view what_it_tells) const {
  return run.profile ? "" : formatted(" `gpufacts profile` {}.", what_it_tells);
}

std::string ByFramework::of(const Case& subject) const {
  const std::array<std::string_view, 4> in_order{otherwise, pytorch, jax, cupy};
  const std::string_view own = in_order.at(static_cast<std::size_t>(subject.framework()));
  return std::string(own.empty() ? otherwise : own);
}

std::string place_text(const Place& place) {
  return place.source.empty() ? place.short_name() : formatted("{} `{}`", place.short_name(), place.source);
}

std::vector<Finding> findings_by(std::initializer_list<FindingRule> rules, const Case& subject) {
  std::vector<Finding> findings;
  for (const FindingRule rule : rules) {
    if (auto finding = rule(subject)) findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace gpufacts
