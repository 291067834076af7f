#include "events/check_events.hpp"

#include "analysis/health/rules.hpp"
#include "base/format.hpp"

namespace gpufacts::events {
namespace {

using namespace history;

bool judges_the_log(std::string_view id) {
  const auto has_it = [&](const auto& rule) { return rule.id == id; };
  return std::ranges::any_of(health::host_log_rules(), has_it) || std::ranges::any_of(health::gpu_log_rules(), has_it);
}

Event event_for(const Moment& moment, const health::Check& check) {
  const Gpu* gpu = check.gpu ? moment.snapshot.gpu(*check.gpu) : nullptr;
  const Severity severity = severity_of(check.verdict);
  const std::string summary = check_summary(check.id, severity);
  return {.time = moment.time,
          .id = std::string(event_id::check),
          .subject = check.id,
          .gpu = check.gpu,
          .uuid = gpu != nullptr ? gpu->id().uuid : "",
          .severity = severity,
          .message = formatted("{}: {}", summary, check.evidence),
          .advice = check.advice,
          .summary = summary,
          .evidence = check.evidence};
}

health::Ruling ruling_in(const Event& alarm) {
  return {alarm.severity == Severity::fail ? health::Verdict::fail : health::Verdict::warn,
          formatted("{} (recorded at {})", alarm.evidence, local_date_and_time(alarm.time)), alarm.advice};
}

}  // namespace

void CheckEvents::see(const Moment& moment, const std::vector<health::Check>& checks, std::vector<Event>& events) {
  for (const health::Check& check : checks) {
    // A GPU that does not answer has its own event.
    if (check.verdict == health::Verdict::skip || check.id == "response") continue;
    const std::pair key(check.gpu, check.id);
    if (!check.is_alarm()) {
      if (alarms_.erase(key) > 0) events.push_back(event_for(moment, check));
      continue;
    }
    const Alarm now{event_for(moment, check), moment.clock};
    Alarm& alarm = alarms_.try_emplace(key, now).first->second;
    const bool has_new_lines = judges_the_log(check.id) && alarm.event.evidence != now.event.evidence;
    if (alarm.event.severity != now.event.severity || has_new_lines) alarm = now;
    alarm.event.seconds = std::round(moment.clock - alarm.start);
    events.push_back(alarm.event);
  }
}

std::vector<health::Check> with_recorded_alarms(std::vector<health::Check> checks, const std::vector<Event>& alarms,
                                                std::optional<WallTime> since) {
  for (const Event& alarm : alarms) {
    if (judges_the_log(alarm.subject) && alarm.time < since) continue;
    const auto is_its_own = [&](const health::Check& check) {
      return check.id == alarm.subject && check.gpu == alarm.gpu;
    };
    const auto check = std::ranges::find_if(checks, is_its_own);
    if (check != checks.end() && check->verdict == health::Verdict::skip)
      *check = {ruling_in(alarm), check->id, check->gpu};
  }
  return checks;
}

}  // namespace gpufacts::events
