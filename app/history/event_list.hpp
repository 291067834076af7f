#pragma once

#include "history/event.hpp"

namespace gpufacts::history {

/// The events of one machine or many.
struct EventList {
  Period recorded;
  std::vector<std::string> hosts;
  /// The oldest first, each with its host.
  std::vector<Event> events;
};

/// Of one or more, each of one host and the older first. An event that two parts of one host have counts once.
EventList merged(std::vector<EventList> parts);

JsonObject to_json(const EventList& list);
/// Of one host, which gets this name.
EventList events_from_json(const Json& document, const std::string& host);

}  // namespace gpufacts::history
