#include "events/gpu_events.hpp"

#include "analysis/health/rules.hpp"
#include "analysis/holders.hpp"
#include "base/format.hpp"
#include "model/finding.hpp"
#include "model/sums.hpp"
#include "model/throttle.hpp"

namespace gpufacts::events {
namespace {

using namespace history;

/// A spell ends after this many seconds without its cause.
constexpr double longest_break = 60;
/// A driver that frees a large job's memory can stay silent for some seconds.
constexpr double longest_harmless_silence = 10;

struct ThrottleCause {
  std::string_view subject;
  std::uint64_t bits;
  std::string_view words;
  Severity severity;
  int least_seconds;
};

// The driver's general bit for a slowdown comes with both of its named causes, so the first match counts.
constexpr auto throttle_causes = std::to_array<ThrottleCause>({
    {"power_brake", throttle::power_brake, "the power supply's brake", Severity::warn, 1},
    {"thermal", throttle::for_heat, "heat", Severity::warn, 1},
    {"hardware", throttle::hardware_slowdown, "a hardware slowdown", Severity::warn, 1},
    // A sound GPU at full work meets its cap, and any GPU may touch it for a moment.
    {"power_cap", throttle::power_cap, "its power cap", Severity::info, 3},
});

}  // namespace

Reading<double> memory_fill(const Gpu& part) {
  return combine(part.number("memory.used"), part.number("memory.free"),
                 [](double used, double free) { return used > 0 ? used / (used + free) : 0; });
}

GpuEvents::Episode& GpuEvents::extend(const Moment& moment, const Gpu& gpu, std::string_view id,
                                      std::string_view subject) {
  const Episode fresh{Event::on(gpu, moment.time, id, std::string(subject)), moment.clock, moment.clock};
  Episode& spell = spells_.try_emplace({fresh.event.id, fresh.event.subject}, fresh).first->second;
  spell.last_seen = moment.clock;
  ++spell.seconds_seen;
  spell.event.seconds = std::round(moment.clock - spell.start) + 1;
  return spell;
}

void GpuEvents::see_loss(const Moment& moment, const Gpu& gpu, std::vector<Event>& events) {
  if (health::has_stopped_answering(gpu)) {
    Event& loss = extend(moment, gpu, event_id::gpu_lost).event;
    const Missing fault = *gpu.fault();
    const bool is_hung = fault.reason == Reason::timed_out;
    loss.severity =
        std::max(loss.severity, is_hung && loss.seconds < longest_harmless_silence ? Severity::warn : Severity::fail);
    loss.set_message(is_hung                            ? "The GPU stopped answering"
                     : fault.reason == Reason::gpu_lost ? "The GPU is lost: it has fallen off the bus or needs a reset"
                                                        : "The GPU cannot be read: " + fault.text());
    if (loss.severity == Severity::fail) loss.advice = health::advice_for_silence(gpu);
    events.push_back(loss);
  } else if (gpu.fault()) {
    return;
  } else if (const auto loss = spells_.extract({std::string(event_id::gpu_lost), ""})) {
    Event& back = events.emplace_back(Event::on(gpu, moment.time, event_id::gpu_back));
    back.set_message(
        formatted("The GPU answers again after {}", short_duration(std::round(moment.clock - loss.mapped().start))));
  }
}

void GpuEvents::see_throttling(const Moment& moment, const Gpu& gpu, std::vector<Event>& events) {
  const std::uint64_t mask = throttle::mask_of(gpu).value_or(0);
  const auto* cause =
      std::ranges::find_if(throttle_causes, [&](const ThrottleCause& one) { return (mask & one.bits) != 0; });
  if (cause == throttle_causes.end()) return;
  Episode& spell = extend(moment, gpu, event_id::throttling, cause->subject);
  if (spell.seconds_seen < cause->least_seconds) return;
  const double share = std::min(spell.seconds_seen / *spell.event.seconds, 1.0);
  spell.event.severity = cause->severity;
  spell.event.set_message(formatted("Throttled by {}{}", cause->words,
                                    share < whole_coverage ? formatted(", {:.0f}% of the time", 100 * share) : ""));
  events.push_back(spell.event);
}

// It tells of the moment at which the memory was fullest.
void GpuEvents::see_memory(const Moment& moment, const Gpu& gpu, const Gpu& part, std::vector<Event>& events) {
  const double fill = memory_fill(part).value_or(0);
  if (fill < full_memory_share) return;
  const std::string instance = &part == &gpu ? "" : formatted("MIG {}", part.index());
  Episode& spell = extend(moment, gpu, event_id::memory_full, instance);
  if (spell.seconds_seen == 1 || fill > fullest_[instance]) {
    fullest_[instance] = fill;
    spell.event.severity = Severity::warn;
    spell.event.set_message(formatted("Memory {}ran full, with {} left", instance.empty() ? "" : "of " + instance + " ",
                                      *part.shown("memory.free")));
    if (const std::vector<const Process*> holders = holders_of(part); !holders.empty()) {
      const Process& largest = *holders.front();
      spell.event.set_process(largest);
      const std::string held = largest.shown("used_memory").value_or("some");
      spell.event.message += formatted("; {} held {}", process_title(largest), held);
      spell.event.summary += formatted("; process {} held {}", *spell.event.pid, held);
    }
  }
  events.push_back(spell.event);
}

void GpuEvents::see_stuck_job(const Moment& moment, const LiveGpu& live, std::vector<Event>& events) {
  if (!live.stuck) return;
  Event& event = extend(moment, live.gpu, event_id::job_stuck).event;
  event.severity = Severity::fail;
  event.set_message(formatted("Its job has been stuck for {}", short_duration(std::round(live.stuck_seconds))));
  event.message += ". " + live.stuck->evidence;
  event.advice = "`gpufacts profile --for 5` shows where each rank stands. gpufacts never ends a job.";
  const std::vector<const Process*> holders = holders_of(live.gpu);
  if (!holders.empty()) event.set_process(*holders.front());
  events.push_back(event);
}

void GpuEvents::see(const Moment& moment, const Gpu& gpu, std::vector<Event>& events) {
  std::erase_if(spells_, [&](const auto& item) {
    return item.second.event.id != event_id::gpu_lost && moment.clock - item.second.last_seen > longest_break;
  });
  see_loss(moment, gpu, events);
  see_throttling(moment, gpu, events);
  if (gpu.mig.empty()) see_memory(moment, gpu, gpu, events);
  for (const Gpu& instance : gpu.mig) see_memory(moment, gpu, instance, events);
}

}  // namespace gpufacts::events
