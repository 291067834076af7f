#include "events/event_command.hpp"

#include "base/cause.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "os/piped_child.hpp"
#include "terminal/output.hpp"

namespace gpufacts::events {
namespace {

constexpr std::size_t most_bytes_told = 500;
constexpr double seconds_of_grace = 2;

std::string input_for(const AlarmFilter::Alarm& alarm, const Reading<std::string>& host) {
  JsonObject document("gpufacts.event", 1);
  add_event(document, alarm.event).add("host", host).add("skipped", alarm.skipped);
  return json_text(document.done(), Layout::one_line) + "\n";
}

/// What went wrong, if anything.
std::optional<std::string> trouble_running(const std::string& command, const std::string& input, Heartbeat& heartbeat) {
  try {
    keep_descriptors_from_children();
    PipedChild child(in_a_shell(command), input);
    const Deadline deadline = deadline_in(EventCommand::longest_run_seconds);
    std::string errors;
    while (Deadline::clock::now() < deadline) {
      heartbeat.beat();
      std::string ignored;
      const std::optional<int> status = child.read(ignored, errors);
      errors.resize(std::min(errors.size(), most_bytes_told));
      if (status == 0) return std::nullopt;
      if (status) return formatted("it exited with {}{}{}", *status, trim(errors).empty() ? "" : ": ", trim(errors));
      PipedChild::wait_for_any({&child}, std::nullopt, deadline);
    }
    return formatted("it was killed after {:g} s", EventCommand::longest_run_seconds);
  } catch (const Cancelled&) {
    return "it was killed because serve is stopping";
  } catch (const std::exception& error) {
    return cause_of(error);
  }
}

std::optional<AlarmFilter::Alarm> next_alarm(Shared<AlarmFilter>& filter) {
  return filter.update([](AlarmFilter& alarms) { return alarms.take(steady_seconds()); });
}

}  // namespace

void EventCommand::see(const history::Moment& moment, const std::vector<history::Event>& events) {
  filter_->update([&](AlarmFilter& filter) {
    for (const history::Event& event : events) filter.add(event, moment.clock);
  });
  if (worker_ && !worker_->wait({})) return;
  const std::optional<AlarmFilter::Alarm> first = next_alarm(*filter_);
  if (!first) return;
  const Reading<std::string> host = moment.snapshot.system.text("host.name");
  worker_.emplace("on-event", never, [first, host, command = command_, filter = filter_](Heartbeat& heartbeat) {
    for (auto alarm = first; alarm; alarm = next_alarm(*filter)) {
      if (const auto trouble = trouble_running(command, input_for(*alarm, host), heartbeat))
        tell_with_time(formatted("the command for the event {} failed: {}", alarm->event.id, *trouble));
    }
  });
}

void EventCommand::finish() {
  const bool has_ended = !worker_ || worker_->wait(deadline_in(seconds_of_grace));
  const std::size_t left = filter_->update([](AlarmFilter& filter) { return std::exchange(filter, {}).waiting(); });
  if (left > 0) tell_with_time(formatted("the command was not run for {}", counted(left, "waiting event")));
  if (has_ended) return;
  worker_->heartbeat().cancel();
  worker_->wait(deadline_in(seconds_of_grace));
}

}  // namespace gpufacts::events
