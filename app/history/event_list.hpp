#pragma once

#include "history/event.hpp"

namespace gpufacts::history {

struct RecordedHost {
  std::string name;
  /// From its first second to its last.
  Period recorded;
};

struct UnreadHost {
  std::string name;
  std::string error;
};

/// The events of one machine or many.
struct EventList {
  std::vector<RecordedHost> hosts;
  /// The oldest first, each with its host.
  std::vector<Event> events{};
  /// What each host should have recorded. Without an end, that is the last second of any.
  Period asked{};
  std::vector<UnreadHost> unread{};

  [[nodiscard]] Period recorded() const {
    Period all = hosts.front().recorded;
    for (const RecordedHost& host : hosts) all = all.joined_with(host.recorded);
    return all;
  }
  /// A sentence for each host whose lack of events says nothing: it is unread, or its recording ends early.
  [[nodiscard]] std::vector<std::string> blind_spots() const;
};

/// Of one or more, each of one host and the older first. An event that two parts of one host have counts once.
EventList merged(std::vector<EventList> parts);

JsonObject to_json(const EventList& list);
/// Of one host, which gets this name.
EventList events_from_json(const Json& document, const std::string& host);

}  // namespace gpufacts::history
