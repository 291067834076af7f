#include "profile/session.hpp"

#include <cstdlib>

#include "base/cause.hpp"
#include "base/format.hpp"
#include "collect/collect.hpp"
#include "os/environment.hpp"
#include "os/host.hpp"
#include "profile/troubles.hpp"
#include "python/source.hpp"

namespace gpufacts::profile {
namespace {

using protocol::driver_hook;
using protocol::nvtx_hook;

constexpr double seconds_between_turns = 0.1;
/// Processes that outlive the command may never fall silent.
constexpr double longest_drain_seconds = 1;
/// A slow machine needs longer to read what ended processes have left, so the drain goes on while connections keep
/// closing. What one process has left takes fewer turns than this.
constexpr int most_turns_until_a_close = 128;
constexpr double longest_extra_drain_seconds = 60;
constexpr double seconds_to_read_peaks = 5;

bool is_set(const char* variable) { return !environment_variable(variable).value_or("").empty(); }

/// Only once the command has ended, since some of them need CUDA.
void add_peaks(Run& run) try {
  FieldSet fields = FieldSet::starting_with("peak.");
  fields.add({"sm.count", "pcie.link.gen.max", "pcie.link.width.max"});
  Request request{.fields = fields, .timeout_seconds = seconds_to_read_peaks};
  request.fields.add({"uuid"});
  const Snapshot machine = collect(request);
  for (RunGpu& gpu : run.gpus) {
    const auto same =
        std::ranges::find(machine.gpus, gpu.recording.gpu.id().uuid, [](const Gpu& one) { return one.id().uuid; });
    if (same == machine.gpus.end()) continue;
    for (const Field* field : fields.members()) {
      if (!gpu.recording.gpu.get(*field)) gpu.recording.gpu.put(*field, same->get(*field));
    }
  }
} catch (const Error&) {
  // The limits are then missing, with their reason, and the rest of the result is kept.
}

}  // namespace

Session::Session(std::string_view tracer, Options options) : options_(std::move(options)) {
  options_.host = host_names().value_or(HostNames()).host;
  if (is_set(driver_hook)) {
    obstacle_ =
        not_traced(formatted("Nothing was traced: {} is set, so another profiler is running.", driver_hook),
                   "Only one profiler can trace at a time. Run gpufacts without the other one, or unset the variable.");
    return;
  }
  try {
    folder_.emplace();
    state_->server.emplace(folder_->path_of(protocol::socket_name));
    environment_[driver_hook] = folder_->add_file("libgpufacts-tracer.so", tracer);
  } catch (const Error& error) {
    obstacle_ = not_traced(formatted("Nothing was traced: {}.", error.what()),
                           "Set TMPDIR to a folder with a short path and free space that is not mounted noexec.");
    return;
  }
  // Ranges cost a little each, and only a trace shows them.
  if (options_.keeps_events && !is_set(nvtx_hook)) environment_[nvtx_hook] = environment_[driver_hook];
}

std::function<void(const Gpu&, const Interval&)> Session::readings_listener() const {
  if (obstacle_) return {};
  return [state = state_](const Gpu& gpu, const Interval& interval) {
    state->readings.update([&](auto& readings) { readings.emplace_back(gpu, interval); });
  };
}

void Session::State::take_readings() {
  for (const auto& [gpu, interval] : readings.update([](auto& all) { return std::exchange(all, {}); })) {
    builder->add_readings(gpu, interval);
  }
}

void Session::State::serve() {
  int turns_without_a_close = 0;
  const auto on_close = [&](std::uint64_t client) {
    turns_without_a_close = 0;
    builder->end_process(client);
  };
  const LineServer::Handlers handlers{.on_line =
                                          [&](std::uint64_t client, std::string_view line) {
                                            const auto mode = builder->add_line(client, line);
                                            if (mode)
                                              server->send(client, static_cast<char>('0' + static_cast<int>(*mode)));
                                          },
                                      .on_close = on_close};
  while (true) {
    const bool is_stopping = stop_at != never;
    const bool has_heard = server->serve_once(deadline_in(is_stopping ? 0 : seconds_between_turns), handlers);
    take_readings();
    if (steady_seconds() > last_launch + seconds_between_turns) last_launch = builder->last_launch();
    if (!is_stopping) continue;
    const bool may_have_ended_ones = ++turns_without_a_close < most_turns_until_a_close;
    if (!has_heard || steady_seconds() > stop_at + (may_have_ended_ones ? longest_extra_drain_seconds : 0)) return;
  }
}

void Session::begin(double start) {
  state_->builder.emplace(start, options_, python::Sources());
  if (!obstacle_) listener_.emplace("tracers", never, [state = state_](Heartbeat&) { state->serve(); });
}

void Session::finish(Run& run) {
  state_->stop_at = steady_seconds() + longest_drain_seconds;
  try {
    if (listener_) listener_->wait();
  } catch (const std::exception& error) {
    obstacle_ =
        not_traced(formatted("Tracing ended early: {}.", cause_of(error)), "Everything traced until then is kept.");
  }
  state_->server.reset();
  folder_.reset();
  if (state_->builder->has_seen_a_process()) add_peaks(run);
  std::move(*state_->builder).finish(run);
  state_->builder.reset();
  if (obstacle_) run.profile->problems = {*obstacle_};
}

}  // namespace gpufacts::profile
