#include "history/incidents.hpp"

#include <list>
#include <set>

#include "base/text.hpp"
#include "history/event_table.hpp"

namespace gpufacts::history {
namespace {

using namespace event_id;

/// What follows an event within this time belongs to it.
constexpr std::chrono::seconds aftermath{60};
/// Causes before their effects.
constexpr std::array causal_order{xid,        gpu_lost, not_recorded, job_stuck,  memory_full,
                                  throttling, check,    dropped,      idle_holder};

std::ptrdiff_t rank_of(const Event& event) { return std::ranges::find(causal_order, event.id) - causal_order.begin(); }

bool is_graver(const Event& one, const Event& other) {
  return std::pair(one.severity, -rank_of(one)) > std::pair(other.severity, -rank_of(other));
}

/// These are a job's, wherever it runs.
bool is_about_a_job(const Event& event) { return event.id == idle_holder || event.id == job_stuck; }

/// Neither a cause nor an effect of other events.
bool stands_alone(const Event& event) {
  return event.severity == Severity::info || is_about_a_job(event) || event.id == not_recorded || event.id == dropped;
}

bool may_end_processes(const Event& event) {
  return event.severity == Severity::fail ||
         (event.severity == Severity::warn && (event.id == xid || event.id == memory_full));
}

/// A driver that fails takes all GPUs along. A GPU that fails takes down its siblings' links, and the host's count.
bool may_follow_elsewhere(const Event& event, const Event& failure) {
  if (!failure.gpu) return event.id == gpu_lost || (event.id == check && event.subject == "response");
  return failure.id != check && event.id == check &&
         (event.subject.starts_with("nvlink.") || is_among(event.subject, "fabric gpu_count xid.other"));
}

using EventKind = std::tuple<std::string, Severity, std::string>;

EventKind kind_of(const Event& event) {
  if (is_about_a_job(event)) return {event.id, event.severity, event.user + "\n" + event.job};
  // A gap's cause is only in its text.
  return {event.id, event.severity, event.id == not_recorded ? event.summary : event.subject};
}

using Recurrence = std::tuple<EventKind, std::string, std::optional<std::int64_t>, std::string>;

/// What makes a later incident the same again. Each GPU's failure is one of its own, and so is each job's trouble.
Recurrence recurrence_of(const Event& cause) {
  if (is_about_a_job(cause)) return {kind_of(cause), cause.job.empty() ? cause.host : "", {}, ""};
  if (cause.severity == Severity::fail) return {kind_of(cause), cause.host, cause.gpu, ""};
  return {kind_of(cause), cause.host, {}, cause.user + "\n" + cause.job};
}

/// An incident that later events may still join.
struct Open {
  Incident incident;
  /// Those that were on its GPUs.
  std::set<std::string> jobs{};
  std::set<std::int64_t> gpus{};

  [[nodiscard]] const Event& first() const { return *incident.events.front(); }

  // Full memory and a stuck job last until the process ends.
  [[nodiscard]] WallTime end() const {
    const Event& cause = *incident.cause;
    const bool lasts = cause.id == memory_full || cause.id == job_stuck;
    return wall_time_at(epoch_seconds(cause.time) + (lasts ? cause.seconds.value_or(0) : 0)) + aftermath;
  }

  enum class Tie { none, same_host, same_kind, same_gpu };

  [[nodiscard]] Tie tie_to(const Event& event) const {
    const Event& cause = *incident.cause;
    const bool is_near = event.host == cause.host || (is_about_a_job(event) && !event.job.empty());
    if (!is_near || event.time > first().time + aftermath) return Tie::none;
    if (stands_alone(event) || stands_alone(cause)) return are_alike(event, cause) ? Tie::same_kind : Tie::none;
    if (event.gpu && gpus.contains(*event.gpu)) return Tie::same_gpu;
    if (are_alike(event, cause)) return Tie::same_kind;
    return cause.severity == Severity::fail && may_follow_elsewhere(event, cause) ? Tie::same_host : Tie::none;
  }

  [[nodiscard]] bool may_have_ended(const Event& end) const {
    if (!may_end_processes(*incident.cause)) return false;
    return jobs.contains(end.job) || (end.host == first().host && end.gpu && gpus.contains(*end.gpu));
  }
};

class Folder {
 public:
  void see(const Event& event) {
    close_before(event.time);
    if (event.id == process_start) {
      ++result_.process_starts;
      jobs_on_[{event.host, event.gpu}][event.subject] = event.job;
    } else if (event.id == process_end) {
      ++result_.process_ends;
      jobs_on_[{event.host, event.gpu}].erase(event.subject);
      add_end(event);
    } else if (event.id == throttling && event.severity == Severity::info) {
      ++result_.power_cap_spells;
    } else {
      add(event);
    }
  }

  PostMortem finish() {
    close_before(WallTime::max());
    std::ranges::stable_sort(closed_, {}, [](const Incident& one) { return one.cause->time; });
    std::map<Recurrence, std::size_t> places;
    for (Incident& incident : closed_) {
      const Event& cause = *incident.cause;
      const auto [place, is_new] = places.try_emplace(recurrence_of(cause), result_.incidents.size());
      if (is_new) {
        result_.incidents.push_back(std::move(incident));
        continue;
      }
      Incident& first = result_.incidents[place->second];
      first.events.insert(first.events.end(), incident.events.begin(), incident.events.end());
      first.ends.insert(first.ends.end(), incident.ends.begin(), incident.ends.end());
      first.last_time = cause.time;
      ++first.times;
    }
    std::ranges::stable_sort(result_.incidents, {}, [](const Incident& one) {
      const Severity severity = one.cause->severity;
      return std::pair(-static_cast<int>(severity), severity == Severity::warn ? rank_of(*one.cause) : 0);
    });
    return std::move(result_);
  }

 private:
  void add(const Event& event) {
    auto open = std::ranges::max_element(open_, {}, [&](const Open& one) { return one.tie_to(event); });
    if (open == open_.end() || open->tie_to(event) == Open::Tie::none)
      open = open_.insert(open_.end(), Open{Incident{&event}});
    open->incident.events.push_back(&event);
    if (is_graver(event, *open->incident.cause)) open->incident.cause = &event;
    // A sibling's check says nothing of that sibling's job.
    if (!event.gpu || (event.id == check && open->incident.cause->id != check)) return;
    open->gpus.insert(*event.gpu);
    open->jobs.insert(event.job);
    for (const auto& [pid, job] : jobs_on_[{event.host, event.gpu}]) open->jobs.insert(job);
    open->jobs.erase("");
  }

  void add_end(const Event& end) {
    Incident* likeliest = nullptr;
    for (Open& open : open_) {
      if (open.may_have_ended(end) && (likeliest == nullptr || !is_graver(*likeliest->cause, *open.incident.cause)))
        likeliest = &open.incident;
    }
    if (likeliest != nullptr) likeliest->ends.push_back(&end);
  }

  void close_before(WallTime time) {
    open_.remove_if([&](Open& open) {
      if (open.end() >= time) return false;
      closed_.push_back(std::move(open.incident));
      return true;
    });
  }

  PostMortem result_;
  std::list<Open> open_;
  std::vector<Incident> closed_;
  /// For each host's GPU: the job of each PID.
  std::map<std::pair<std::string, std::optional<std::int64_t>>, std::map<std::string, std::string>> jobs_on_;
};

}  // namespace

bool are_alike(const Event& one, const Event& other) { return kind_of(one) == kind_of(other); }

std::size_t PostMortem::count_of(Severity severity) const {
  return static_cast<std::size_t>(
      std::ranges::count(incidents, severity, [](const Incident& one) { return one.cause->severity; }));
}

PostMortem post_mortem_of(const std::vector<Event>& events) {
  // A process may be seen to end a moment before the driver or a check tells why.
  const auto order = [](const Event* event) {
    return event->time + std::chrono::seconds(event->id == process_end ? seconds_between_checks : 0);
  };
  std::vector<const Event*> ordered;
  for (const Event& event : events) ordered.push_back(&event);
  std::ranges::stable_sort(ordered, {}, order);
  Folder folder;
  for (const Event* event : ordered) folder.see(*event);
  return folder.finish();
}

}  // namespace gpufacts::history
