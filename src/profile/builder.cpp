#include "profile/builder.hpp"

#include "analysis/working_span.hpp"
#include "profile/summary.hpp"

namespace gpufacts::profile {
namespace {

// These hold all that is kept of the traces to about 40 MiB.
constexpr std::size_t most_launches_of_all = 400'000;
constexpr std::size_t most_launches_of_one = 200'000;
constexpr std::size_t most_tally_entries = 120'000;
constexpr std::size_t most_just_ended = 16;

constexpr std::size_t lines_between_checks = 5'000;
/// Two minutes, which is more than a tracer may lag.
constexpr std::size_t most_recent_readings = 600;

}  // namespace

Builder::Builder(double start, Options options, SourceReader read_source)
    : options_(options),
      accounts_{.start = start, .keeps_events = options.keeps_events, .names = Names(std::move(read_source))} {}

std::optional<protocol::Command> Builder::add_line(std::uint64_t process, std::string_view line) {
  const auto [entry, is_new] = processes_.try_emplace(process, accounts_, !options_.is_full);
  if (is_new) ++process_count_;
  ProcessTrace& trace = entry->second;
  const bool wanted_tracing = trace.windows().wants_tracing();
  trace.add_line(line, std::min(most_launches_of_one, most_launches_of_all / processes_.size()));
  if (++lines_since_check_ == lines_between_checks) limit_memory();
  if (trace.windows().wants_tracing() == wanted_tracing) return std::nullopt;
  return wanted_tracing ? protocol::Command::pause : protocol::Command::trace;
}

void Builder::limit_memory() {
  lines_since_check_ = 0;
  for (auto& [uuid, gpu] : accounts_.gpus) {
    if (gpu.tally.entry_count() > most_tally_entries / accounts_.gpus.size()) gpu.tally.thin_out();
  }
}

void Builder::end_process(std::uint64_t process) {
  auto entry = processes_.extract(process);
  if (!entry) return;
  entry.mapped().finish();
  const std::optional<CountedSteps> steps = entry.mapped().windows().steps();
  if (steps && (!steps_ || steps->seconds() > steps_->seconds())) steps_ = steps;
  just_ended_.push_back(std::move(entry.mapped()));
  if (just_ended_.size() > most_just_ended) just_ended_.pop_front();
}

void Builder::add_readings(const Gpu& gpu, const Stretch& stretch) {
  const std::optional<double> busy = kernel_share(stretch);
  if (!busy) return;
  std::deque<BusyStretch>& readings = accounts_.gpus[gpu.id().uuid].recent_readings;
  readings.push_back({.span = {stretch.start, stretch.end}, .share = *busy});
  if (readings.size() > most_recent_readings) readings.pop_front();
  for (ProcessTrace& trace : just_ended_) trace.settle_untraced();
}

void Builder::finish(Run& run) && {
  while (!processes_.empty()) end_process(processes_.begin()->first);
  run.profile = {.is_full = options_.is_full, .processes = process_count_, .dropped = accounts_.dropped};
  summarize(run, std::move(accounts_), steps_);
}

}  // namespace gpufacts::profile
