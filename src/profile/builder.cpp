#include "profile/builder.hpp"

#include <set>

#include "analysis/thinned_run.hpp"
#include "analysis/working_span.hpp"
#include "profile/summary.hpp"
#include "profile/troubles.hpp"

namespace gpufacts::profile {
namespace {

constexpr std::size_t most_ended_processes = most_whole_processes;
constexpr std::size_t most_ended_ranks = 1024;
/// Two minutes, which is more than a tracer may lag.
constexpr std::size_t most_recent_readings = 600;

}  // namespace

Builder::Builder(double start, const Options& options, python::Sources sources)
    : host_(options.host),
      job_{.start = start,
           .is_full = options.is_full,
           .keeps_events = options.keeps_events,
           .sources = std::move(sources)} {}

std::optional<protocol::Mode> Builder::add_line(std::uint64_t process, std::string_view line) {
  std::unique_ptr<ProcessTrace>& trace = running_[process];
  if (!trace) trace = std::make_unique<ProcessTrace>(job_);
  has_seen_a_process_ = true;
  const protocol::Mode before = trace->wanted_mode();
  const bool was_active = trace->active().has_value();
  trace->add(TracerRecord(line));
  if (!was_active && trace->active()) {
    const auto is_active = [](const auto& entry) { return entry.second->active().has_value(); };
    job_.memory_share = ended_.size() + static_cast<std::size_t>(std::ranges::count_if(running_, is_active));
  }
  return trace->wanted_mode() != before ? std::optional(trace->wanted_mode()) : std::nullopt;
}

void Builder::end_process(std::uint64_t process) {
  auto entry = running_.extract(process);
  if (!entry) return;
  entry.mapped()->finish();
  if (!entry.mapped()->active() && entry.mapped()->identity().events.regions.empty()) return;
  ended_.push_back(std::move(entry.mapped()));
  if (ended_.size() > most_ended_processes) forget_a_process();
}

void Builder::forget_a_process() {
  const auto seconds_of = [](const auto& trace) { return trace->active().value_or(TimeSpan()).seconds(); };
  std::ranges::stable_sort(ended_, std::greater(), seconds_of);
  // All the processes that a rank starts inherit its rank, so only the longest stands for it.
  std::set<std::int64_t> ranks;
  auto forgotten = ended_.end();
  for (auto trace = ended_.begin(); trace != ended_.end(); ++trace) {
    const std::optional<std::int64_t> rank = (*trace)->identity().rank;
    if (!rank || ranks.size() == most_ended_ranks || !ranks.insert(*rank).second) forgotten = trace;
  }
  if (forgotten == ended_.end() || forgotten - ended_.begin() < std::ptrdiff_t{most_ended_processes}) {
    return;
  }
  ended_.erase(forgotten);
  ++forgotten_;
}

void Builder::add_readings(const Gpu& gpu, const Interval& interval) {
  const std::optional<double> busy = kernel_share(interval);
  if (!busy) return;
  BusyReadings& readings = job_.readings[gpu.id().uuid];
  readings.push_back({.span = {interval.start, interval.end}, .share = *busy});
  if (readings.size() > most_recent_readings) readings.pop_front();
  for (const auto& trace : ended_) trace->settle_untraced();
}

double Builder::last_launch() const {
  double last = 0;
  for (const auto& [id, trace] : running_) {
    if (trace->active()) last = std::max(last, job_.start + trace->active()->end);
  }
  return last;
}

void Builder::finish(Run& run) && {
  while (!running_.empty()) end_process(running_.begin()->first);
  std::vector<const ProcessTrace*> traces;
  for (const auto& trace : ended_) traces.push_back(trace.get());
  run.profile = {.is_full = job_.is_full, .dropped = job_.dropped, .regions = job_.regions.uses()};
  const bool used_other_gpus = !summarize(run, traces);
  ended_.clear();
  std::size_t count = 0;
  for (TracedProcess& process : run.profile->processes) {
    process.host = host_;
    // A GPU's findings come from the process that used it most.
    if (++count > most_whole_processes && run.profile->process_on(process.gpu) != &process) make_slim(process);
  }
  run.profile->problems = problems_of_tracing(*run.profile, {.troubles = job_.troubles,
                                                             .has_seen_a_process = has_seen_a_process_,
                                                             .used_other_gpus = used_other_gpus,
                                                             .has_too_many_regions = job_.regions.has_too_many_names(),
                                                             .forgotten_processes = forgotten_});
}

}  // namespace gpufacts::profile
