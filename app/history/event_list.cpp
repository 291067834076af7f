#include "history/event_list.hpp"

#include <set>
#include <span>

#include "formats/json_part.hpp"
#include "history/version_1_events.hpp"

namespace gpufacts::history {
namespace {

Event event_in(const JsonPart& part, const std::string& host) {
  const auto text = [&](std::string_view key) {
    const std::optional<JsonPart> member = part.find(key);
    return member ? member->as<std::string>("text") : "";
  };
  const auto whole = [&](std::string_view key) {
    const std::optional<JsonPart> member = part.find(key);
    return member ? std::optional(member->whole<std::int64_t>()) : std::nullopt;
  };
  const std::optional<JsonPart> seconds = part.find("seconds");
  return {.time = part["time"].time(),
          .id = text("id"),
          .subject = text("subject"),
          .gpu = whole("gpu"),
          .uuid = text("uuid"),
          .severity = severity_named(text("severity")),
          .message = text("message"),
          .advice = text("advice"),
          .seconds = seconds ? std::optional(seconds->number()) : std::nullopt,
          .pid = whole("pid"),
          .user = text("user"),
          .command = text("command"),
          .summary = text("summary"),
          .count = whole("count"),
          .job = text("job"),
          .host = host};
}

/// A lasting event is in each file that it reaches, and longest in the last.
void drop_earlier_versions(EventList& earlier, const EventList& later) {
  std::set<Event::Key> repeated;
  for (const Event& event : later.events) {
    if (second_of(event.time) <= earlier.recorded.end) repeated.insert(event.key());
  }
  std::erase_if(earlier.events, [&](const Event& event) { return repeated.contains(event.key()); });
}

}  // namespace

EventList merged(std::vector<EventList> parts) {
  if (parts.size() == 1) return std::move(parts.front());
  EventList all{parts.front().recorded, {}, {}};
  for (EventList& part : parts) {
    all.recorded = all.recorded.joined_with(part.recorded);
    if (std::ranges::count(all.hosts, part.hosts.front()) == 0) all.hosts.push_back(part.hosts.front());
    for (EventList& earlier : std::span(parts.data(), &part)) {
      if (earlier.hosts == part.hosts) drop_earlier_versions(earlier, part);
    }
  }
  // An event is large, so it is moved only once.
  std::vector<Event*> ordered;
  for (EventList& part : parts) {
    for (Event& event : part.events) ordered.push_back(&event);
  }
  std::ranges::stable_sort(ordered, {}, &Event::time);
  all.events.reserve(ordered.size());
  for (Event* event : ordered) all.events.push_back(std::move(*event));
  return all;
}

JsonObject to_json(const EventList& list) {
  const auto event_json = [](const Event& event) {
    JsonObject object;
    return add_event(object, event).add("summary", event.summary).add("host", event.host).done();
  };
  return JsonObject("gpufacts.history", 1)
      .add("recorded_from", utc_timestamp(wall_time_at(list.recorded.start)))
      .add("recorded_until", utc_timestamp(wall_time_at(list.recorded.end)))
      .add("hosts", json_array(list.hosts, text_json))
      .add("events", json_array(list.events, event_json));
}

EventList events_from_json(const Json& document, const std::string& host) {
  const JsonPart whole(document, "");
  EventList list{{second_of(whole["recorded_from"].time()), second_of(whole["recorded_until"].time())}, {host}, {}};
  const std::vector<JsonPart> events = whole["events"].items();
  list.events.reserve(events.size());
  for (const JsonPart& event : events) list.events.push_back(event_in(event, host));
  complete_version_1_events(list.events);
  return list;
}

}  // namespace gpufacts::history
