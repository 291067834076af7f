#include "events/alarm_filter.hpp"

#include "base/format.hpp"

namespace gpufacts::events {
namespace {

using namespace history;

bool is_alarm(const Event& event) {
  const bool is_programs_fault = event.id == event_id::xid && event.severity == Severity::warn;
  return event.severity == Severity::fail || is_programs_fault || event.id == event_id::idle_holder;
}

std::string kind_of(std::string_view id, std::optional<std::int64_t> gpu, std::string_view subject) {
  return formatted("{} {} {}", id, gpu.value_or(-1), subject);
}

}  // namespace

void AlarmFilter::add(const Event& event, double now) {
  if (!is_alarm(event)) return;
  std::erase_if(kinds_, [&](const auto& kind) { return now - kind.second.seen_at > seconds_between_repeats; });
  // The check of Xids fails a moment after the Xid, and would tell the same.
  const std::string any_xid = kind_of(event_id::xid, event.gpu, "");
  if (event.id == event_id::xid) kinds_[any_xid] = {event.time, now};
  const bool is_echo = event.id == event_id::check && event.subject == event_id::xid && kinds_.contains(any_xid);

  const auto [known, is_new_kind] =
      kinds_.try_emplace(kind_of(event.id, event.gpu, event.subject), Kind{event.time, now});
  Kind& kind = known->second;
  kind.seen_at = now;
  const bool is_new_event = std::exchange(kind.newest_event, event.time) != event.time || is_new_kind;
  if (!is_new_event || is_echo) return;
  std::deque<Event>& waiting = (event.severity == Severity::fail ? queues_.front() : queues_.back()).events;
  if (now - kind.passed_at < seconds_between_repeats || waiting.size() == most_waiting) {
    ++skipped_;
    return;
  }
  kind.passed_at = now;
  waiting.push_back(event);
}

std::optional<AlarmFilter::Alarm> AlarmFilter::take(double now) {
  const double earned = (now - std::exchange(counted_at_, now)) / seconds_between_runs;
  for (Queue& queue : queues_) queue.runs_left = std::min(queue.runs_left + earned, longest_burst);
  for (Queue& queue : queues_) {
    if (queue.events.empty() || queue.runs_left < 1) continue;
    --queue.runs_left;
    Alarm alarm{std::move(queue.events.front()), std::exchange(skipped_, 0)};
    queue.events.pop_front();
    return alarm;
  }
  return std::nullopt;
}

}  // namespace gpufacts::events
