#include "events/process_events.hpp"

#include "analysis/holders.hpp"
#include "base/format.hpp"
#include "events/gpu_events.hpp"

namespace gpufacts::events {
namespace {

using namespace history;

/// A program that fails takes a moment to say why and to give its memory back.
constexpr double last_seconds = 5;
constexpr double updates_a_second = 8;
constexpr double longest_between_updates = 60;

bool is_another(const Process& one, const Process& other) {
  return one["started"] && other["started"] && one["started"] != other["started"];
}

std::pair<std::string, std::string> user_and_job_of(const Process& process) {
  return {process.text("user").value_or(""), job_of(process)};
}

}  // namespace

void ProcessEvents::end(const Moment& moment, const Gpu& gpu, Known known, std::vector<Event>& events) {
  end_idle_spell(known, events);
  Event& event = events.emplace_back(Event::on(gpu, moment.time, event_id::process_end, known.start.subject));
  const Reading<double> age = known.process.number("age");
  std::string ending = formatted("ended after {}{}", !age && known.was_there_before ? "over " : "",
                                 short_duration(age.value_or(moment.clock - known.first_seen)));
  if (known.most_memory) ending += "; it held up to " + size_text(*known.most_memory);
  if (known.memory_was_full_at >= known.last_seen - last_seconds) ending += ", and the memory was full at its end";
  event.set_message(known.process, ending);
  ended_.push_back(std::move(known));
}

void ProcessEvents::see_idleness(const Moment& moment, const Gpu& gpu, const Process& process, Known& known,
                                 std::vector<Event>& events) const {
  const Reading<double> idle = process.number("idle");
  if (!idle || !is_compute(process)) return;
  // A job's helpers may never run a kernel, and the driver may credit a light worker beside a heavy one with nothing.
  if (*idle < idle_after_seconds_ || (!working_.empty() && working_.contains(user_and_job_of(process))))
    return end_idle_spell(known, events);
  const bool is_new = !known.idle_spell;
  if (is_new) {
    Event& spell = known.idle_spell.emplace(Event::on(gpu, moment.time, event_id::idle_holder, known.start.subject));
    spell.severity = Severity::warn;
    spell.set_message(known.process,
                      formatted("has held {} without work for {}", process.shown("used_memory").value_or("the GPU"),
                                short_duration(*idle)));
  }
  known.idle_spell->seconds = std::round(*idle - idle_after_seconds_);
  // However many there are, only a few a second are told how long they have lasted.
  const double seconds_between_updates =
      std::min(longest_between_updates, std::floor(static_cast<double>(running_.size()) / updates_a_second));
  known.is_spell_told = is_new || moment.clock - known.spell_told_at >= seconds_between_updates;
  if (!known.is_spell_told) return;
  known.spell_told_at = moment.clock;
  events.push_back(*known.idle_spell);
}

void ProcessEvents::end_idle_spell(Known& known, std::vector<Event>& events) {
  if (known.idle_spell && !known.is_spell_told) events.push_back(*known.idle_spell);
  known.idle_spell.reset();
}

void ProcessEvents::see_process(const Moment& moment, const Gpu& gpu, const Gpu& part, const Process& process,
                                std::vector<Event>& events) {
  const std::int64_t pid = *process.integer("pid");
  if (const auto same = running_.find(pid); same != running_.end() && is_another(same->second.process, process))
    end(moment, gpu, running_.extract(same).mapped(), events);
  const bool is_new = !running_.contains(pid);
  if (is_new) {
    running_.emplace(pid, Known{{},
                                Event::on(gpu, moment.time, event_id::process_start, std::to_string(pid)),
                                moment.clock,
                                moment.clock,
                                !has_seen_a_list_});
  }
  Known& known = running_.at(pid);
  const bool had_a_name = known.process["name"].has_value();
  for (const auto& [field, reading] : process.entries()) {
    if (reading && known.process.get(*field) != reading) known.process.put(*field, reading);
  }
  known.last_seen = moment.clock;
  if (const auto memory = process.number("used_memory"))
    known.most_memory = std::max(known.most_memory.value_or(0), *memory);
  if (memory_fill(part).value_or(0) >= full_memory_share) known.memory_was_full_at = moment.clock;

  // Its name may come a moment late.
  if (is_new || (!had_a_name && known.process["name"])) {
    known.start.set_message(known.process, known.was_there_before ? "was already running" : "started");
    events.push_back(known.start);
  }
  see_idleness(moment, gpu, process, known, events);
}

void ProcessEvents::see(const Moment& moment, const Gpu& gpu, std::vector<Event>& events) {
  std::erase_if(ended_, [&](const Known& known) { return known.last_seen < moment.clock - last_seconds; });
  // Without a list, it is not known that any has ended.
  if (gpu.why_no_processes()) return;
  working_.clear();
  for_each_listed(gpu, [&](const Gpu&, const Process& process) {
    if (is_compute(process) && process.number("idle").value_or(0) < idle_after_seconds_)
      working_.insert(user_and_job_of(process));
  });
  for_each_listed(gpu,
                  [&](const Gpu& part, const Process& process) { see_process(moment, gpu, part, process, events); });
  has_seen_a_list_ = true;
  for (auto item = running_.begin(); item != running_.end();) {
    const auto known = item++;
    if (known->second.last_seen != moment.clock) end(moment, gpu, running_.extract(known).mapped(), events);
  }
}

void ProcessEvents::finish(std::vector<Event>& events) {
  for (auto& [pid, known] : running_) end_idle_spell(known, events);
}

std::vector<Process> ProcessEvents::recent(double clock) const {
  std::vector<Process> processes;
  const auto add = [&](const Known& known) {
    if (known.last_seen >= clock - last_seconds && is_compute(known.process)) processes.push_back(known.process);
  };
  for (const auto& [pid, known] : running_) add(known);
  std::ranges::for_each(ended_, add);
  return processes;
}

}  // namespace gpufacts::events
