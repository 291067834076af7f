#include "views/events.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "views/parts.hpp"

namespace gpufacts {

Tone tone_of(const history::Event& event) {
  constexpr std::array tones{Tone::plain, Tone::warning, Tone::bad};
  return tones.at(static_cast<std::size_t>(event.severity));
}

std::string place_of(const history::Event& event, bool names_the_host) {
  const std::string gpu = event.gpu ? formatted("GPU {}", *event.gpu) : "";
  return names_the_host ? std::string(trim(event.host + " " + gpu)) : gpu;
}

std::string extent_of(const history::EventList& list) {
  return formatted("{} {} to {}.", list.hosts.size() > 1 ? "The histories cover" : "The history covers",
                   history::local_text(list.recorded().start), history::local_text(list.recorded().end - 1));
}

std::string account_of(const history::Event& event) {
  if (event.seconds.value_or(0) < 1) return event.message;
  const bool adds_to_the_message = event.id == history::event_id::idle_holder;
  return formatted("{} ({} {})", event.message, adds_to_the_message ? "and then for" : "for",
                   short_duration(*event.seconds));
}

Page events_view(const history::EventList& list, int columns) {
  const std::vector<history::Event>& events = list.events;
  const bool names_hosts = list.hosts.size() > 1;
  /// With less room than this beside the columns, a message goes below them.
  constexpr int narrowest_message = 30;
  int place_columns = 0;
  int id_columns = 0;
  for (const history::Event& event : events) {
    place_columns = std::max(place_columns, Line(place_of(event, names_hosts)).width());
    id_columns = std::max(id_columns, Line(event.id).width());
  }
  Page page;
  for (const history::Event& event : events) {
    Line lead(local_date_and_time(event.time) + "  ", Tone::faint);
    if (place_columns > 0) lead.append(Line(place_of(event, names_hosts), Tone::accent).pad_to(place_columns + 2));
    lead.append(Line(event.id, tone_of(event)).pad_to(id_columns + 2));
    if (columns - lead.width() < narrowest_message) page.push_back(std::exchange(lead, Line("  ")));
    append(page, wrapped(lead, account_of(event), columns, tone_of(event)));
  }
  const std::string summary =
      formatted("{}. {}", events.empty() ? "No events" : counted(events.size(), "event"), extent_of(list));
  append_paragraph(page, wrapped({}, summary, columns, Tone::faint));
  return page;
}

}  // namespace gpufacts
