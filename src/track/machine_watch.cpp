#include "track/machine_watch.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "collect/collect.hpp"
#include "collect/own_advice.hpp"

namespace gpufacts::track {
namespace {

bool awaits_its_driver(const Snapshot& machine) { return machine.gpus.empty() && failure_of(machine); }

// Once NVML has started, it learns of a reloaded driver only by starting again.
bool may_need_a_restart(const Snapshot& machine) {
  using enum ProblemKind;
  return std::ranges::none_of(std::array{nvml_missing, nvml_stub, driver_hung},
                              [&](ProblemKind kind) { return machine.problem(kind) != nullptr; });
}

Snapshot without_the_chosen_gpus(Request request, const Error& why) {
  request.selection = {};
  Snapshot machine = collect(request);
  machine.gpus.clear();
  machine.other_devices.clear();
  machine.problems.push_back(Problem::of(ProblemKind::nvml_failed,
                                         formatted("A chosen GPU is missing: {}.", why.what()),
                                         advice::here(advice::read_the_driver_log)));
  return machine;
}

// At the start, an id that names no GPU is most likely mistyped, unless a GPU does not answer.
Snapshot first_reading(const Request& request) try { return collect(request); } catch (const Error& error) {
  if (error.code() != ErrorCode::gpu_lost) throw;
  return without_the_chosen_gpus(request, error);
}

Snapshot later_reading(const Request& request) try { return collect(request); } catch (const Error& error) {
  return without_the_chosen_gpus(request, error);
}

}  // namespace

MachineWatch::MachineWatch(Request request)
    : request_(std::move(request)), host_{.snapshot = first_reading(request_)}, node_(request_, host_) {}

void MachineWatch::start_sampling(const Needs& needs) {
  needs_ = needs;
  follow_gpus(DriverSource::Start::with_rates);
}

void MachineWatch::follow_gpus(DriverSource::Start start) {
  const double first_samples_due = steady_seconds() + request_.timeout_seconds;
  monitor_.reset();
  monitor_.emplace(host_.snapshot, source_.emplace(host_.snapshot, needs_, start), first_samples_due);
}

void MachineWatch::search_for_gpus() {
  if (!search_ && search_retry_.is_due(steady_seconds())) {
    const bool restarts = may_need_a_restart(host_.snapshot);
    search_.emplace("search for GPUs", never, [request = request_, restarts](Shared<Snapshot>& result) {
      if (restarts)
        Worker("NVML", request.timeout_seconds, [](Heartbeat&) { nvidia::restart_driver_if_down(); }).wait();
      result.update([found = later_reading(request)](Snapshot& shared) { shared = found; });
    });
  }
  if (!search_ || !search_->wait({})) return;
  search_retry_.postpone(steady_seconds());
  host_.snapshot = std::exchange(search_, {})->result();
  if (awaits_its_driver(host_.snapshot)) return;
  versions_ = {};
  follow_gpus(DriverSource::Start::at_once);
}

const std::vector<LiveGpu>& MachineWatch::look(const std::function<void(const LiveGpu&)>& after_each) {
  Snapshot& machine = host_.snapshot;
  node_.refresh();
  if (awaits_its_driver(machine)) {
    search_for_gpus();
    return monitor_->update(after_each);
  }
  versions_.refresh(machine.system);
  const std::vector<LiveGpu>& gpus = monitor_->update(after_each);
  // The GPUs may be back long before the versions are asked for again.
  const bool none_answers = std::ranges::all_of(gpus, [](const LiveGpu& live) { return live.gpu.fault().has_value(); });
  machine.problems.clear();
  if (none_answers && versions_.problem()) machine.problems.push_back(*versions_.problem());
  return gpus;
}

}  // namespace gpufacts::track
