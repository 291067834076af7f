#include "events/flight_recorder.hpp"

#include "analysis/health/live.hpp"
#include "collect/own_advice.hpp"
#include "history/earlier_failures.hpp"
#include "history/event_table.hpp"

namespace gpufacts::events {

FlightRecorder::FlightRecorder(Options options, const Request& chosen, const track::Needs& sampled)
    : options_(std::move(options)),
      moments_(options_.history ? std::optional(description_request(chosen, sampled)) : std::nullopt) {}

void FlightRecorder::look(const std::vector<LiveGpu>& gpus, const LiveHost& host) {
  std::optional<history::Moment> moment = moments_.take(gpus, host);
  if (!moment) return;
  std::vector<history::Event> events;
  const std::vector<LogEvent> new_lines = log_lines_.in(host.log);
  for (const LiveGpu& live : gpus) {
    Watch& watch =
        watches_.try_emplace(live.gpu.index(), Watch{ProcessEvents(options_.idle_after_seconds)}).first->second;
    watch.gpu.see(*moment, live.gpu, events);
    watch.gpu.see_stuck_job(*moment, live, events);
    watch.processes.see(*moment, live.gpu, events);
    const auto processes = [&] { return watch.processes.recent(moment->clock); };
    watch.xids.see(*moment, live, new_lines, processes, events);
  }
  const bool has_xid = std::ranges::count(events, history::event_id::xid, &history::Event::id) > 0;
  if (moments_seen_++ % history::seconds_between_checks == 0 || has_xid)
    checks_.see(*moment, health::judge_live(gpus, host, options_.criteria), events);
  if (options_.history) allocations_.see(*moment, events);

  for (history::Event& event : events) event.advice = advice::here(event.advice);
  history::mark_with_boot(events);
  if (options_.command) options_.command->see(*moment, events);
  if (options_.history) options_.history->add(*std::move(moment), events);
}

std::vector<EarlierFailure> FlightRecorder::earlier_failures() const {
  return options_.history ? options_.history->earlier_failures() : std::vector<EarlierFailure>();
}

void FlightRecorder::finish() {
  std::vector<history::Event> events;
  for (auto& [index, watch] : watches_) watch.processes.finish(events);
  if (options_.history) options_.history->finish(events);
  if (options_.command) options_.command->finish();
}

}  // namespace gpufacts::events
