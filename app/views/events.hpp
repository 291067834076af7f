#pragma once

#include "history/event.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

Tone tone_of(const history::Event& event);
/// "GPU 3"; empty for an event of the whole machine.
std::string place_of(const history::Event& event);
/// Its message, and how long it lasted.
std::string account_of(const history::Event& event);

Page events_view(const std::vector<history::Event>& events, history::Period recorded, int columns);

}  // namespace gpufacts
