#include "terminal/progress.hpp"

#include <cstdio>

#include "os/signals.hpp"
#include "terminal/bars.hpp"

namespace gpufacts {

Progress::Progress() : style_(Style::of(standard_error)), is_shown_(is_terminal(standard_error)) {}

bool Progress::operator()(std::string_view activity, double done) {
  replace(style_.render(bar(done, 20).add(" ").add(activity).cut_to(style_.width - 1)));
  return stop_signal() == 0;
}

// Spaces, not an escape code, so that it works on any terminal.
void Progress::replace(const std::string& text) {
  if (is_shown_) write_to_standard_error("\r" + repeated(" ", style_.width - 1) + "\r" + text);
}

}  // namespace gpufacts
