#include "terminal/bars.hpp"

#include <algorithm>
#include <cmath>

namespace gpufacts {
namespace {

double bounded(double share) { return std::clamp(std::isnan(share) ? 0 : share, 0.0, 1.0); }

}  // namespace

Line bar(double share, int columns, Tone tone) {
  const auto filled = static_cast<int>(std::lround(bounded(share) * columns));
  return Line(repeated("█", filled), tone).add(repeated("░", columns - filled), Tone::faint);
}

Line thin_bar(double share, int columns, Tone tone) {
  // A little must not look like nothing.
  constexpr double least_visible_share = 0.01;
  const int halves =
      std::max(static_cast<int>(std::lround(2 * bounded(share) * columns)), share >= least_visible_share ? 1 : 0);
  return Line(repeated("━", halves / 2) + repeated("╸", halves % 2), tone)
      .add(repeated("·", columns - (halves + 1) / 2), Tone::faint);
}

}  // namespace gpufacts
