#pragma once

#include "history/event_list.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

Tone tone_of(const history::Event& event);
/// "GPU 3" or "node7 GPU 3". An event of the whole machine has no GPU.
std::string place_of(const history::Event& event, bool names_the_host = false);
/// Its message, and how long it lasted.
std::string account_of(const history::Event& event);
/// "The history covers ... to ...."
std::string extent_of(const history::EventList& list);

/// Every event, by its time.
Page events_view(const history::EventList& list, int columns);

}  // namespace gpufacts
