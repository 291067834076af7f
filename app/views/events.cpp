#include "views/events.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "views/parts.hpp"

namespace gpufacts {

Tone tone_of(const history::Event& event) {
  constexpr std::array tones{Tone::plain, Tone::warning, Tone::bad};
  return tones.at(static_cast<std::size_t>(event.severity));
}

std::string place_of(const history::Event& event) { return event.gpu ? formatted("GPU {}", *event.gpu) : ""; }

std::string account_of(const history::Event& event) {
  if (event.seconds.value_or(0) < 1) return event.message;
  const bool adds_to_the_message = event.id == history::event_id::idle_holder;
  return formatted("{} ({} {})", event.message, adds_to_the_message ? "and then for" : "for",
                   short_duration(*event.seconds));
}

Page events_view(const std::vector<history::Event>& events, history::Period recorded, int columns) {
  /// With less room than this beside the columns, a message goes below them.
  constexpr int narrowest_message = 30;
  int place_columns = 0;
  int id_columns = 0;
  for (const history::Event& event : events) {
    place_columns = std::max(place_columns, Line(place_of(event)).width());
    id_columns = std::max(id_columns, Line(event.id).width());
  }
  Page page;
  for (const history::Event& event : events) {
    Line lead(local_date_and_time(event.time) + "  ", Tone::faint);
    if (place_columns > 0) lead.append(Line(place_of(event), Tone::accent).pad_to(place_columns + 2));
    lead.append(Line(event.id, tone_of(event)).pad_to(id_columns + 2));
    if (columns - lead.width() < narrowest_message) page.push_back(std::exchange(lead, Line("  ")));
    append(page, wrapped(lead, account_of(event), columns, tone_of(event)));
  }
  const std::string summary =
      formatted("{}. The history covers {} to {}.", events.empty() ? "No events" : counted(events.size(), "event"),
                history::local_text(recorded.start), history::local_text(recorded.end - 1));
  append_paragraph(page, wrapped({}, summary, columns, Tone::faint));
  return page;
}

}  // namespace gpufacts
