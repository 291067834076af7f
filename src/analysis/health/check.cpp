#include "analysis/health/check.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gpufacts::health {

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 4> names{"skip", "pass", "warn", "fail"};
  return names.at(static_cast<std::size_t>(verdict));
}

Ruling gravest(const std::vector<Ruling>& rulings) {
  Ruling worst = *std::max_element(rulings.begin(), rulings.end(),
                                   [](const Ruling& a, const Ruling& b) { return a.verdict < b.verdict; });
  std::vector<std::string> evidence;
  for (const Ruling& ruling : rulings) {
    const bool is_new = std::find(evidence.begin(), evidence.end(), ruling.evidence) == evidence.end();
    if (ruling.verdict == worst.verdict && is_new) evidence.push_back(ruling.evidence);
  }
  worst.evidence = join(evidence, "; ");
  return worst;
}

Verdict verdict_of(const std::vector<Check>& checks) {
  Verdict whole = Verdict::skip;
  for (const Check& check : checks) whole = std::max(whole, check.verdict);
  return whole;
}

}  // namespace gpufacts::health
