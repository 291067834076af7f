#include "events/backlog.hpp"

#include "history/dropped.hpp"

namespace gpufacts::events {
namespace {

using namespace history;

/// An alarm that lasts is told again at least this often.
constexpr double seconds_to_remember_an_alarm = 120;

}  // namespace

void Backlog::count_as_dropped(const Event& event) {
  if (event.seconds && !dropped_spells_.insert(event.key()).second) return;
  ++dropped_.at(static_cast<std::size_t>(event.severity));
  if (!first_drop_) first_drop_ = event.time;
}

void Backlog::add(const Event& event) {
  const Event::Key key = event.key();
  std::size_t count = 1;
  for (auto& events : events_) {
    events.erase(key);
    count += events.size();
  }
  events_.at(static_cast<std::size_t>(event.severity)).emplace(key, event);
  if (count <= most_events) return;
  auto& least_grave = *std::ranges::find_if(events_, [](const auto& events) { return !events.empty(); });
  count_as_dropped(least_grave.extract(std::prev(least_grave.end())).mapped());
}

void Backlog::add(Backlog later) {
  std::ranges::move(later.moments_, std::back_inserter(moments_));
  for (std::size_t severity = 0; severity < severity_count; ++severity) {
    for (const auto& [key, event] : later.events_.at(severity)) add(event);
    dropped_.at(severity) += later.dropped_.at(severity);
  }
  if (!first_drop_) first_drop_ = later.first_drop_;
}

void Backlog::keep_newest_moments(std::size_t count, const std::string& gap_cause) {
  if (moments_.size() <= count) return;
  const auto first_kept = moments_.end() - static_cast<std::ptrdiff_t>(count);
  first_kept->is_first = moments_.front().is_first;
  first_kept->gap_cause = gap_cause;
  for (auto dropped = moments_.begin(); dropped != first_kept; ++dropped) first_kept->clock_step += dropped->clock_step;
  moments_.erase(moments_.begin(), first_kept);
}

std::vector<Event> Backlog::events() const {
  std::vector<Event> all;
  for (const auto& events : events_) {
    for (const auto& [key, event] : events) all.push_back(event);
  }
  if (first_drop_) all.push_back(dropped_while_waiting(*first_drop_, dropped_));
  return all;
}

bool WriteSchedule::is_due_after(const Moment& moment, const std::vector<Event>& events) {
  std::erase_if(alarms_, [&](const auto& alarm) { return moment.clock - alarm.second > seconds_to_remember_an_alarm; });
  bool is_due = --seconds_until_due_ <= 0;
  for (const Event& event : events) {
    if (event.severity != Severity::info)
      is_due |= alarms_.insert_or_assign({event.key(), event.severity}, moment.clock).second;
  }
  if (is_due) seconds_until_due_ = seconds_between_writes;
  return is_due;
}

}  // namespace gpufacts::events
