#include "views/post_mortem.hpp"

#include <set>

#include "base/format.hpp"
#include "base/grouping.hpp"
#include "base/text.hpp"
#include "views/events.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {

using history::Event;
using history::Incident;
using history::Severity;
using Events = std::vector<const Event*>;

constexpr std::size_t most_details = 4;

std::string processes(std::size_t count) { return formatted("{} {}", count, count == 1 ? "process" : "processes"); }

/// Of events that are alike. It names no host that goes without saying.
std::string place_of(const Events& events, const std::string& obvious_host) {
  std::map<std::string, std::set<unsigned>> gpus_by_host;
  std::size_t gpu_count = 0;
  for (const Event* event : events) {
    std::set<unsigned>& gpus = gpus_by_host[event->host];
    if (event->gpu && gpus.insert(static_cast<unsigned>(*event->gpu)).second) ++gpu_count;
  }
  if (gpus_by_host.size() > 1)
    return formatted("{} on {}", counted(gpu_count, "GPU"), counted(gpus_by_host.size(), "host"));
  const auto& [host, gpus] = *gpus_by_host.begin();
  return std::string(trim(formatted("{} {}", host == obvious_host ? "" : host,
                                    gpus.empty() ? "" : gpus_called({gpus.begin(), gpus.end()}))));
}

/// With its date where that is another than the cause's.
std::string time_beside(WallTime time, const Event& cause) {
  const std::string text = local_date_and_time(time);
  return local_date_and_time(cause.time).starts_with(split(text, ' ')[0]) ? local_time_of_day(time) : text;
}

/// The checks `xid`, `throttling` and `response` tell what has an event of its own.
bool only_repeats_an_event(const Event& check, const Incident& incident) {
  if (check.id != history::event_id::check || are_alike(check, *incident.cause)) return false;
  const std::string_view id =
      check.subject == "response" ? history::event_id::gpu_lost : std::string_view(check.subject);
  return std::ranges::any_of(incident.events,
                             [&](const Event* other) { return other->id == id && other->gpu == check.gpu; });
}

std::vector<Events> alike_among(const Incident& incident) {
  std::vector<Events> groups{{}};
  for (const Event* event : incident.events) {
    if (only_repeats_an_event(*event, incident)) continue;
    const auto is_its_group = [&](const Events& group) {
      return are_alike(*event, group.empty() ? *incident.cause : *group.front());
    };
    const auto group = std::ranges::find_if(groups, is_its_group);
    (group != groups.end() ? *group : groups.emplace_back()).push_back(event);
  }
  return groups;
}

std::string repetition_of(const Incident& incident, const Events& alike) {
  std::map<std::pair<std::string, std::optional<std::int64_t>>, double> seconds_by_gpu;
  double longest = 0;
  for (const Event* event : alike)
    longest = std::max(longest, seconds_by_gpu[{event->host, event->gpu}] += event->seconds.value_or(0));
  return formatted("{} times{}, the last at {}", incident.times,
                   longest >= 1 ? formatted(", for {} in all", short_duration(longest)) : "",
                   time_beside(incident.last_time, *incident.cause));
}

std::vector<std::string> accounts_of_ends(const Incident& incident) {
  Grouping<std::pair<std::string, std::string>, const Event*> by_owner;
  for (const Event* end : incident.ends) by_owner[{end->user, end->job}].push_back(end);
  std::vector<std::string> accounts;
  for (const auto& [owner, ends] : by_owner) {
    std::set<std::pair<std::string, std::string>> pids;
    for (const Event* end : ends) pids.emplace(end->host, end->subject);
    const auto& [user, job] = owner;
    const std::string several =
        formatted("{}{}{} ended, on {}", processes(pids.size()), user.empty() ? "" : " of " + user,
                  job.empty() ? "" : " in slurm " + job, place_of(ends, incident.cause->host));
    accounts.push_back(formatted("{} {}", time_beside(ends.front()->time, *incident.cause),
                                 pids.size() == 1 ? ends.front()->message : several));
  }
  return accounts;
}

void add_at_most_a_few(std::vector<std::string>& details, std::vector<std::string> more, std::string_view what) {
  if (more.size() > most_details) {
    more[most_details - 1] = formatted("and {} more {}", more.size() - most_details + 1, what);
    more.resize(most_details);
  }
  details.insert(details.end(), more.begin(), more.end());
}

}  // namespace

IncidentText text_of(const Incident& incident, bool names_hosts) {
  const Event& cause = *incident.cause;
  const std::vector<Events> groups = alike_among(incident);
  IncidentText text{place_of(groups.front(), names_hosts ? "" : cause.host), account_of(cause), {}};
  std::vector<std::string> others;
  for (const Events& group : std::span(groups).subspan(1)) {
    const std::string place = place_of(group, cause.host);
    others.push_back(formatted("{} {}{}", time_beside(group.front()->time, cause), place.empty() ? "" : place + ": ",
                               account_of(*group.front())));
  }
  add_at_most_a_few(text.details, std::move(others), "kinds of event");
  add_at_most_a_few(text.details, accounts_of_ends(incident), "owners' processes ended");
  if (incident.times > 1) text.details.push_back(repetition_of(incident, groups.front()));
  return text;
}

std::string headline_of(const history::PostMortem& found, const history::EventList& list) {
  std::vector<std::string> counts;
  if (const std::size_t count = found.count_of(Severity::fail)) counts.push_back(counted(count, "failure"));
  if (const std::size_t count = found.count_of(Severity::warn)) counts.push_back(counted(count, "warning"));
  const std::string hosts = list.hosts.size() == 1 ? list.hosts.front().name : counted(list.hosts.size(), "host");
  if (!counts.empty()) return formatted("{} on {}.", join(counts, " and "), hosts);
  return list.blind_spots().empty() ? formatted("Nothing went wrong on {}.", hosts)
                                    : "No failure or warning was recorded, but data is missing.";
}

std::string routine_of(const history::PostMortem& found) {
  std::vector<std::string> parts;
  if (found.process_starts > 0) parts.push_back(counted(found.process_starts, "process start"));
  if (found.process_ends > 0) parts.push_back(counted(found.process_ends, "process end"));
  if (found.power_cap_spells > 0) parts.push_back(counted(found.power_cap_spells, "spell") + " at the power cap");
  return parts.empty() ? "" : formatted("Routine: {}.", join(parts, ", "));
}

Page post_mortem_view(const history::EventList& list, int columns) {
  constexpr std::array labels{"INFO  ", "WARN  ", "FAIL  "};
  const history::PostMortem found = post_mortem_of(list.events);
  Page page = wrapped({}, headline_of(found, list), columns, Tone::title);
  for (const std::string& sentence : list.blind_spots()) append(page, wrapped({}, sentence, columns, Tone::warning));
  const Line indent("      ");
  const Event* before = nullptr;
  for (const Incident& incident : found.incidents) {
    const Event& cause = *incident.cause;
    const IncidentText text = text_of(incident, list.hosts.size() > 1);
    Page lines{Line(labels.at(static_cast<std::size_t>(cause.severity)), tone_of(cause))
                   .add(local_date_and_time(cause.time) + "  ", Tone::faint)
                   .add(text.place.empty() ? "" : text.place + "  ", Tone::accent)
                   .add(cause.id, tone_of(cause))};
    // One line says it all where there is room, as in a pipe.
    if (lines.front().width() + 2 + Line(text.account).width() <= columns) {
      lines.front().add("  " + text.account);
    } else {
      append(lines, wrapped(indent, text.account, columns));
    }
    for (const std::string& detail : text.details) append(lines, wrapped(indent, detail, columns, Tone::faint));
    if (!cause.advice.empty()) append(lines, wrapped(indent, cause.advice, columns));
    // Lesser incidents of one kind stand together.
    const bool goes_on = cause.severity != Severity::fail && before != nullptr && before->id == cause.id &&
                         before->severity == cause.severity;
    (goes_on ? append : append_paragraph)(page, lines);
    before = &cause;
  }
  const std::string routine = routine_of(found);
  append_paragraph(page, routine.empty() ? Page() : wrapped({}, routine, columns, Tone::faint));
  const std::string how_to_see_all = list.events.empty() ? "" : " -v lists each event.";
  (routine.empty() ? append_paragraph : append)(page,
                                                wrapped({}, extent_of(list) + how_to_see_all, columns, Tone::faint));
  return page;
}

}  // namespace gpufacts
