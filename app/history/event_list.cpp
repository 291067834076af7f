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
    if (second_of(event.time) <= earlier.recorded().end) repeated.insert(event.key());
  }
  std::erase_if(earlier.events, [&](const Event& event) { return repeated.contains(event.key()); });
}

}  // namespace

std::vector<std::string> EventList::blind_spots() const {
  /// Clocks differ, and files are not copied all at once.
  constexpr Second longest_harmless_silence = 5 * minute;
  const Second end = asked.end == latest_second ? recorded().end : asked.end;
  std::vector<std::string> sentences;
  for (const UnreadHost& host : unread)
    sentences.push_back(formatted("{} could not be read: {}", host.name, host.error));
  for (const RecordedHost& host : hosts) {
    if (host.recorded.start >= end) {
      sentences.push_back(formatted("{} recorded nothing before {}.", host.name, local_text(host.recorded.start)));
    } else if (host.recorded.end < end - longest_harmless_silence || host.recorded.end <= asked.start) {
      sentences.push_back(formatted("{} recorded nothing after {}.", host.name, local_text(host.recorded.end - 1)));
    }
  }
  return sentences;
}

EventList merged(std::vector<EventList> parts) {
  if (parts.size() == 1) return std::move(parts.front());
  EventList all;
  for (EventList& part : parts) {
    const RecordedHost& host = part.hosts.front();
    const auto known = std::ranges::find(all.hosts, host.name, &RecordedHost::name);
    if (known == all.hosts.end()) {
      all.hosts.push_back(host);
      continue;
    }
    known->recorded = known->recorded.joined_with(host.recorded);
    for (EventList& earlier : std::span(parts.data(), &part)) {
      if (earlier.hosts.front().name == host.name) drop_earlier_versions(earlier, part);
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
      .add("recorded_from", utc_timestamp(wall_time_at(list.recorded().start)))
      .add("recorded_until", utc_timestamp(wall_time_at(list.recorded().end)))
      .add("hosts", json_array(list.hosts, [](const RecordedHost& host) { return text_json(host.name); }))
      .add("notes", json_array(list.blind_spots(), text_json))
      .add("events", json_array(list.events, event_json));
}

EventList events_from_json(const Json& document, const std::string& host) {
  const JsonPart whole(document, "");
  const Period recorded{second_of(whole["recorded_from"].time()), second_of(whole["recorded_until"].time())};
  EventList list{.hosts = {{host, recorded}}};
  const std::vector<JsonPart> events = whole["events"].items();
  list.events.reserve(events.size());
  for (const JsonPart& event : events) list.events.push_back(event_in(event, host));
  complete_version_1_events(list.events);
  return list;
}

}  // namespace gpufacts::history
