#include "terminal/progress.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "os/signals.hpp"

namespace gpufacts {

Line bar(double share, int columns, Tone tone) {
  const auto filled = static_cast<int>(std::lround(std::clamp(std::isnan(share) ? 0 : share, 0.0, 1.0) * columns));
  return Line(repeated("█", filled), tone).add(repeated("░", columns - filled), Tone::faint);
}

Line thin_bar(double share, int columns, Tone tone) {
  const double bounded = std::clamp(std::isnan(share) ? 0 : share, 0.0, 1.0);
  // A little must not look like nothing.
  constexpr double least_visible_share = 0.01;
  const int halves =
      std::max(static_cast<int>(std::lround(2 * bounded * columns)), bounded >= least_visible_share ? 1 : 0);
  return Line(repeated("━", halves / 2) + repeated("╸", halves % 2), tone)
      .add(repeated("·", columns - (halves + 1) / 2), Tone::faint);
}

Progress::Progress() : style_(Style::of(standard_error)), is_shown_(is_terminal(standard_error)) {}

bool Progress::operator()(std::string_view activity, double done) {
  replace(style_.render(bar(done, 20).add(" ").add(activity).cut_to(style_.width - 1)));
  return stop_signal() == 0;
}

// Spaces, not an escape code, so that it works on any terminal.
void Progress::replace(const std::string& text) {
  if (is_shown_) std::fputs(("\r" + repeated(" ", style_.width - 1) + "\r" + text).c_str(), stderr);
}

}  // namespace gpufacts
