#include "report/history_report.hpp"

#include "base/format.hpp"
#include "report/history_charts.hpp"
#include "views/events.hpp"
#include "views/post_mortem.hpp"

namespace gpufacts {
namespace {

using history::Event;
using history::EventList;
using history::Incident;
using history::Second;

constexpr std::size_t most_timelines = 6;
constexpr std::size_t most_events_listed = 1000;
/// More would push the charts out of sight.
constexpr std::size_t most_incidents_in_sight = 5;

Html coloured(const Event& event, const std::string& text) {
  constexpr std::array openings{"span", R"(span class="warn")", R"(span class="fail")"};
  return Html::element(openings.at(static_cast<std::size_t>(event.severity)), text);
}

Html folded(const std::string& title, const Html& content) {
  return Html::element("details", Html::element("summary", title) + content);
}

std::vector<Html> row_of(const Event& event, const std::string& place, const Html& account) {
  return {Html::element("code", local_date_and_time(event.time)), Html::element("span", place),
          coloured(event, event.id), account};
}

Html table_of(const std::vector<std::vector<Html>>& rows) {
  return rows.empty() ? Html() : html_table({"Time", "Where", "Event", "What happened"}, rows);
}

Html incident_table(std::span<const Incident> incidents, bool names_hosts) {
  std::vector<std::vector<Html>> rows;
  for (const Incident& incident : incidents) {
    const IncidentText text = text_of(incident, names_hosts);
    Html account = text.account;
    for (const std::string& detail : text.details) account += faint(detail);
    if (!incident.cause->advice.empty()) account += Html::element("div", Html::element("b", incident.cause->advice));
    rows.push_back(row_of(*incident.cause, text.place, account));
  }
  return table_of(rows);
}

Html summary_of(const history::PostMortem& found, const EventList& list) {
  const std::span incidents(found.incidents);
  const std::size_t in_sight = std::min(incidents.size(), most_incidents_in_sight);
  const std::size_t others = std::min(incidents.size() - in_sight, most_events_listed);
  Html summary = Html::element("h1", headline_of(found, list));
  for (const std::string& sentence : list.blind_spots()) summary += Html::element(R"(p class="warn")", sentence);
  summary += Html::element(R"(p class="faint")",
                           formatted("{} Times are local. In UTC, it ends at {}. {}", extent_of(list),
                                     utc_seconds(history::wall_time_at(list.recorded().end - 1)), routine_of(found)));
  summary += incident_table(incidents.first(in_sight), list.hosts.size() > 1);
  if (others > 0)
    summary += folded(formatted("{} more", others),
                      incident_table(incidents.subspan(in_sight, others), list.hosts.size() > 1));
  return summary;
}

// No number of routine events pushes a failure off the page.
Html all_events(const EventList& list) {
  std::vector<const Event*> listed;
  for (const Event& event : list.events) listed.push_back(&event);
  if (listed.size() > most_events_listed) {
    std::ranges::stable_sort(listed, {}, &Event::severity);
    listed.erase(listed.begin(), listed.end() - most_events_listed);
    std::ranges::stable_sort(listed, {}, &Event::time);
  }
  std::vector<std::vector<Html>> rows;
  for (const Event* event : listed)
    rows.push_back(
        row_of(*event, place_of(*event, list.hosts.size() > 1), Html(account_of(*event)) + faint(event->advice)));
  if (rows.empty()) return {};
  return folded(rows.size() < list.events.size()
                    ? formatted("The gravest and latest {} of {} events", rows.size(), list.events.size())
                    : "Every event",
                table_of(rows));
}

/// Of a host's files, the last that begins by then.
const ChartSource* source_for(const std::vector<ChartSource>& sources, const std::string& host, Second time) {
  const ChartSource* found = nullptr;
  for (const ChartSource& source : sources) {
    if (source.host == host && (found == nullptr || source.extent.start <= time)) found = &source;
  }
  return found;
}

Html charts_around_incidents(const history::PostMortem& found, const EventList& list,
                             const std::vector<ChartSource>& sources, const Selection& gpus) {
  Html all;
  std::size_t count = 0;
  for (const Incident& incident : found.incidents) {
    const Event& cause = *incident.cause;
    if (cause.severity == history::Severity::info || count == most_timelines) break;
    const Second time = history::second_of(cause.time);
    history::Reader reader(source_for(sources, cause.host, time)->path);
    const std::string place = place_of(cause, list.hosts.size() > 1);
    const std::string title =
        formatted("Around {}{}{} at {}", cause.id, place.empty() ? "" : " on ", place, history::local_text(time));
    const Html charts = history_charts(reader, reader.chosen_by(gpus), {time, cause.host, cause.gpu}, list.events);
    all += count++ == 0 ? Html::element("h2", title) + charts : folded(title, charts);
  }
  return all;
}

Html charts_around(WallTime at, const EventList& list, const std::vector<ChartSource>& sources, const Selection& gpus) {
  const Second wanted = history::second_of(at);
  std::vector<const ChartSource*> chosen;
  for (const ChartSource& source : sources) {
    if (source.extent.start <= wanted && wanted < source.extent.end) chosen.push_back(&source);
  }
  // Its reader tells which times there are.
  if (chosen.empty()) chosen.push_back(&sources.front());
  Html all;
  for (const ChartSource* source : chosen) {
    history::Reader reader(source->path);
    const Second time = chosen.size() == 1 ? reader.recorded_second(at) : wanted;
    const std::string title = formatted("Around {} on {}", history::local_text(time), source->host);
    const Html charts = history_charts(reader, reader.chosen_by(gpus), {time, source->host, {}}, list.events);
    all += chosen.size() == 1 ? Html::element("h2", title) + charts : folded(title, charts);
  }
  return all;
}

}  // namespace

std::string history_report(const EventList& list, const std::vector<ChartSource>& sources, const Selection& gpus,
                           std::optional<WallTime> at) {
  const history::PostMortem found = post_mortem_of(list.events);
  Html body = summary_of(found, list);
  if (sources.empty()) {
    body +=
        Html::element(R"(p class="faint")", "For charts, make the report on that host, or from its history's file.");
  } else {
    body += at ? charts_around(*at, list, sources, gpus) : charts_around_incidents(found, list, sources, gpus);
  }
  return (body + all_events(list)).page("gpufacts history");
}

}  // namespace gpufacts
