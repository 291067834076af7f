#include "commands/run_measurement.hpp"

#include "analysis/attribution.hpp"
#include "analysis/visible_devices.hpp"
#include "base/backoff.hpp"
#include "base/secrets.hpp"
#include "collect/collect.hpp"
#include "collect/read_host.hpp"
#include "commands/run_outputs.hpp"
#include "commands/source.hpp"
#include "os/host.hpp"
#include "os/threads.hpp"

namespace gpufacts {
namespace {

/// Fine enough to see a training step's gaps, and twice GPM's shortest interval.
constexpr track::Needs run_needs{.interval_seconds = 0.2};
constexpr double patience_after_an_interrupt = 0.5;
constexpr double seconds_for_a_last_look = 2;

/// With all that tells which GPUs CUDA hides.
Request request_for_a_run(const Arguments& arguments) {
  Request request = live_request(arguments, FieldSet{"mig.mode.current", "pci.bus_id"}.add<Scope::system>({"count"}));
  request.instances = true;
  if (arguments.operands.empty()) request.fields.add({"availability.reason"});
  return request;
}

std::set<std::int64_t> gpus_hidden_from_command(const Snapshot& chosen, Request request) {
  const CudaEnvironment environment = cuda_environment();
  const bool lacks_gpus = chosen.system.integer("count").value_or(0) > std::ssize(chosen.gpus);
  if (!environment.visible_devices || !lacks_gpus) return gpus_hidden_by(environment, chosen);
  // CUDA's numbers depend on the GPUs that were not chosen too.
  request.selection = {};
  return gpus_hidden_by(environment, collect(request));
}

/// A command that has ended well did not hang. But another task's result may show that its ranks waited for this one.
std::vector<WatchedRank> ranks_to_keep(const track::HostWatch::Result& seen, const Ending& ending) {
  const bool has_ended_well = ending.exit_code == 0 && !ending.was_told_to_stop;
  if (!has_ended_well && !seen.ranks.empty()) return seen.ranks;
  std::vector<WatchedRank> ranks = seen.last_ranks;
  if (ranks.empty() || ranks.front().identity.world_size <= std::ssize(ranks)) return {};
  for (WatchedRank& rank : ranks) {
    if (!has_ended_well) continue;
    rank = {.host = rank.host, .pid = rank.pid, .identity = rank.identity, .thread = {.wait = Wait::exited}};
  }
  return ranks;
}

bool may_come_back(const Snapshot& machine) {
  return machine.gpus.empty() && !machine.problems.empty() && machine.problem(ProblemKind::nvml_missing) == nullptr &&
         machine.problem(ProblemKind::nvml_stub) == nullptr;
}

}  // namespace

RunMeasurement::RunMeasurement(const Arguments& arguments, std::function<void(const Gpu&, const Interval&)> listener)
    : command_(mask_secrets(arguments.operands)) {
  const Request request = request_for_a_run(arguments);
  patience_seconds_ = std::min(request.timeout_seconds, track::hang_seconds);
  machine_ = collect(request);
  // JSON on standard error must stay JSON.
  if (!arguments.has(option::json) || arguments.has(option::summary_file)) report_faults(machine_, arguments);
  track::Recorder::Options options{
      .needs = run_needs,
      .patience_seconds = patience_seconds_,
      .listener = [gpus = gpus_, listener = std::move(listener)](const Gpu& gpu, const Interval& interval) {
        gpus->update([&](job::GpuWatch& watch) { watch.add(gpu, interval); });
        if (listener) listener(gpu, interval);
      }};
  watched_->update([&](Watched& watched) {
    watched.hidden_gpus = gpus_hidden_from_command(machine_, request);
    watched.recorder = std::make_shared<track::Recorder>(machine_.gpus, options);
    start_ = watched.recorder->start();
  });
  options.start = start_;
  gpus_->update([&](job::GpuWatch& watch) {
    for (const Gpu& gpu : machine_.gpus) watch.note_identity(gpu);
  });
  if (may_come_back(machine_)) search_for_gpus(request, options);
}

void RunMeasurement::watch_command(std::function<void(const std::vector<WatchedRank>&)> listener) {
  host_.emplace(track::HostWatch::Options{.start = start_, .gpus = gpus_, .listener = std::move(listener)});
}

void RunMeasurement::attach(std::optional<std::int64_t> pid) {
  const std::shared_ptr<track::Recorder> recorder = watched_->copy().recorder;
  gpus_->update([&](job::GpuWatch& watch) {
    for (std::size_t place = 0; place < machine_.gpus.size(); ++place) {
      if (const auto sample = recorder->latest(place)) watch.add(sample->gpu, {});
    }
  });
  host_.emplace(track::HostWatch::Options{.start = start_, .gpus = gpus_, .attaches = true, .pid = pid});
}

void RunMeasurement::search_for_gpus(const Request& request, const track::Recorder::Options& options) {
  search_.emplace("search for GPUs", never, [request, options, result = watched_](Heartbeat& heartbeat) {
    Snapshot machine;
    for (Backoff retry; machine.gpus.empty(); machine = collect(request)) {
      retry.postpone(steady_seconds());
      pause_until(deadline_at(retry.due()));
      heartbeat.beat();
    }
    const Watched found{.recorder = std::make_shared<track::Recorder>(machine.gpus, options),
                        .hidden_gpus = gpus_hidden_from_command(machine, request)};
    result->update([&](Watched& watched) { watched = found; });
  });
}

Run RunMeasurement::run_of(std::vector<Recording> recordings, double duration) const {
  Run run{.command = command_, .start = start_, .duration = duration, .problems = machine_.problems};
  const Watched watched = watched_->copy();
  for (Recording& recording : recordings) {
    const bool is_hidden = watched.hidden_gpus.contains(recording.gpu.index());
    run.gpus.push_back(attributed(std::move(recording), !run.command.empty(), is_hidden));
    run.gpus.back().host = host_names().value_or(HostNames()).host;
  }
  return run;
}

Run RunMeasurement::so_far() const { return run_of(watched_->copy().recorder->so_far(), steady_seconds() - start_); }

Run RunMeasurement::finish(const Ending& ending) {
  const double duration = steady_seconds() - start_;
  if (host_) host_->ask_for_last_look();
  if (host_ && command_.empty()) host_->wait_for_last_look(deadline_in(seconds_for_a_last_look));
  if (search_) search_->heartbeat().cancel();
  const double patience = std::min(patience_seconds_, ending.was_interrupted ? patience_after_an_interrupt : never);
  std::vector<Recording> recordings = watched_->copy().recorder->finish(duration, patience);
  // A launcher may exit right after its rank's crash. The recordings must not go on during this wait.
  if (host_ && !command_.empty() && ending.exit_code != 0)
    host_->wait_for_last_look(deadline_in(seconds_for_a_last_look));
  if (host_) seen_ = host_->finish();
  Run run = run_of(std::move(recordings), duration);
  run.host = std::move(seen_.use);
  run.watched = command_.empty() ? std::move(seen_.ranks) : ranks_to_keep(seen_, ending);
  return run;
}

}  // namespace gpufacts
