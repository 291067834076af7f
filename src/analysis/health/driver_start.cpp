#include "analysis/health/driver_start.hpp"

#include <algorithm>
#include <span>

#include "base/format.hpp"
#include "catalog/driver_messages.hpp"

namespace gpufacts::health {
namespace {
using catalog::Effect;
using Events = std::span<const LogEvent>;

Events after_the_last(LogEvent::Kind kind, Events events) {
  const auto last = std::find_if(events.rbegin(), events.rend(), [&](const LogEvent& one) { return one.kind == kind; });
  return events.last(static_cast<std::size_t>(last - events.rbegin()));
}

/// The last with that effect, and of those one that gives a cause.
const catalog::DriverMessage* last_with(Effect effect, Events events) {
  const catalog::DriverMessage* found = nullptr;
  for (const LogEvent& event : events) {
    const catalog::DriverMessage* message = catalog::message_of(event);
    if (message == nullptr || message->effect != effect) continue;
    if (found == nullptr || found->is_a_consequence || !message->is_a_consequence) found = message;
  }
  return found;
}

}  // namespace

Problem explained(Problem problem, const Reading<KernelLog>& log) {
  if (!log || !problem.is(ProblemKind::driver_not_loaded)) return problem;
  const Events events = after_the_last(LogEvent::Kind::boot, log->events);
  const catalog::DriverMessage* cause = nullptr;
  for (const Effect effect : {Effect::stops_a_gpu, Effect::stops_the_driver, Effect::may_stop_the_driver}) {
    const catalog::DriverMessage* message = last_with(effect, events);
    if (message != nullptr && (cause == nullptr || (cause->is_a_consequence && !message->is_a_consequence)))
      cause = message;
  }
  if (cause == nullptr) return problem;
  const std::string_view subject = cause->effect == Effect::stops_a_gpu ? "a GPU did not start: " : "";
  problem.message += formatted(" The kernel log says that {}{}.", subject, cause->meaning);
  problem.advice = cause->advice;
  return problem;
}

Ruling judge_driver_start(const KernelLog& log) {
  const Events since_boot = after_the_last(LogEvent::Kind::boot, log.events);
  const Events since_start = after_the_last(LogEvent::Kind::driver_start, since_boot);
  if (const catalog::DriverMessage* cause = last_with(Effect::stops_the_driver, since_start))
    return fail(formatted("the driver did not load: {}", cause->meaning), cause->advice);
  const catalog::DriverMessage* suspect = last_with(Effect::may_stop_the_driver, since_boot);
  if (suspect != nullptr && since_start.size() == since_boot.size())
    return warn(formatted("{}, and NVIDIA's has not loaded", suspect->meaning), suspect->advice);
  return judge_driver_use(log);
}

Ruling judge_driver_use(const KernelLog& log) {
  const Events since_start =
      after_the_last(LogEvent::Kind::driver_start, after_the_last(LogEvent::Kind::boot, log.events));
  if (const catalog::DriverMessage* cause = last_with(Effect::stops_a_program, since_start))
    return warn(std::string(cause->meaning), cause->advice);
  return not_applicable();
}

}  // namespace gpufacts::health
