#include "events/moment_source.hpp"

#include "analysis/availability.hpp"
#include "collect/collect.hpp"
#include "os/files.hpp"

namespace gpufacts::events {
namespace {

constexpr double seconds_between_descriptions = 3600;
/// For a GPU or an instance that the description lacks.
constexpr double seconds_before_describing_again = 60;
/// The steady clock and the uptime drift apart by far less.
constexpr double shortest_sleep = 0.5;

const Gpu* description_of(const Gpu& part, const std::vector<Gpu>& described) {
  const auto found = std::ranges::find(described, part["uuid"], [](const Gpu& one) { return one["uuid"]; });
  return part["uuid"] && found != described.end() ? &*found : nullptr;
}

template <class Part>
Part overlaid(Part described, const Record& newer) {
  for (const auto& [field, reading] : newer.entries()) {
    // What was read once stays true while a GPU does not answer.
    if (reading || !described.get(*field)) described.put(*field, reading);
  }
  return described;
}

Gpu with_description(const Gpu& live, const std::vector<Gpu>& all_described) {
  const Gpu* described = description_of(live, all_described);
  if (described == nullptr) return live;
  Gpu gpu = overlaid(*described, live);
  gpu.processes = live.processes;
  gpu.mig.clear();
  for (const Gpu& instance : live.mig) gpu.mig.push_back(with_description(instance, described->mig));
  return gpu;
}

bool lacks_description(const Gpu& live, const std::vector<Gpu>& all_described) {
  const Gpu* described = description_of(live, all_described);
  if (described == nullptr) return !live.fault() && live["uuid"];
  return std::ranges::any_of(live.mig,
                             [&](const Gpu& instance) { return lacks_description(instance, described->mig); });
}

// Samples are a second apart, as moments are, so the mean power between the last two stands for this second.
Reading<double> newest_power(const LiveGpu& live) {
  const Reading<double> measured =
      live.previous ? SampleDelta(*live.previous, *live.sample).mean_power() : Reason::no_data;
  return either(measured, live.gpu.number("power.draw"));
}

}  // namespace

track::Needs moment_needs() {
  const FieldSet work_of_processes = FieldSet().add<Scope::process>({"utilization.sm"});
  FieldSet fields{"availability", "availability.reason", "claim.pid", "claim.user", "memory.unattributed"};
  return {.interval_seconds = never,
          .fields = fields.add(FieldSet::of(Scope::process)).remove(work_of_processes),
          .slow_fields = work_of_processes};
}

Request description_request(Request chosen, const track::Needs& sampled) {
  chosen.fields = FieldSet::where([](const Field& field) {
    const bool is_described = field.scope == Scope::system || field.scope == Scope::gpu || field.scope == Scope::pair;
    return is_described && !field.is(moving | live | from_cuda);
  });
  chosen.fields.remove(sampled.fields).remove(sampled.slow_fields).add({"index", "uuid"});
  // Reading it would load the CUDA runtime.
  chosen.fields.remove(SystemKey("cuda_runtime_version"));
  return chosen;
}

MomentSource::MomentSource(std::optional<Request> description) : request_(std::move(description)) {
  if (!request_) return;
  try {
    take_in(collect(*request_));
  } catch (const Error&) {
    // A chosen GPU has just gone. It is described when it is back.
  }
}

void MomentSource::take_in(Snapshot description) {
  if (description.gpus.empty()) return;
  description.keep_only(request_->fields);
  description.for_each_record([](Scope, Record& record) {
    for (const auto& [field, reading] : record.entries()) {
      if (reading.is(Reason::not_read)) record.put(*field, Reason::not_in_file);
    }
  });
  std::erase_if(description.gpus, [](const Gpu& gpu) { return gpu.fault().has_value(); });
  for (const Gpu& earlier : description_.gpus) {
    if (description_of(earlier, description.gpus) == nullptr) description.gpus.push_back(earlier);
  }
  description_ = std::move(description);
}

void MomentSource::refresh_description(const std::vector<LiveGpu>& gpus) {
  if (job_ && job_->wait({})) take_in(std::exchange(job_, {})->result());
  if (job_ || !request_) return;
  const bool lacks_any =
      std::ranges::any_of(gpus, [&](const LiveGpu& live) { return lacks_description(live.gpu, description_.gpus); });
  const auto answering = std::ranges::count_if(gpus, [](const LiveGpu& live) { return live.previous != nullptr; });
  const bool has_a_newcomer = lacks_any && answering > most_answering_;
  most_answering_ = std::max(most_answering_, answering);
  const double wait = lacks_any ? seconds_before_describing_again : seconds_between_descriptions;
  if (!has_a_newcomer && steady_seconds() - described_at_ < wait) return;
  described_at_ = steady_seconds();
  job_.emplace("description", never, [request = *request_](Shared<Snapshot>& result) {
    try {
      result.update([found = collect(request)](Snapshot& shared) { shared = found; });
    } catch (const Error&) {
      // The description before stays.
    }
  });
}

void MomentSource::explain_gap(history::Moment& moment, const Clocks& before, const Clocks& now) {
  const double awake = now.steady - before.steady;
  const double passed = now.uptime && before.uptime ? std::max(*now.uptime - *before.uptime, awake) : awake;
  moment.clock_step = std::llround(history::epoch_seconds(now.wall) - history::epoch_seconds(before.wall) - passed);
  moment.gap_cause = passed - awake > shortest_sleep ? "the machine slept" : "serve was held up";
}

std::optional<history::Moment> MomentSource::take(const std::vector<LiveGpu>& gpus, const LiveHost& host) {
  history::Moment moment{.time = wall_time(), .clock = steady_seconds()};
  if (last_time_ && history::second_of(last_time_->wall) == moment.second()) return std::nullopt;
  const std::optional<Clocks> before =
      std::exchange(last_time_, Clocks{moment.time, moment.clock, seconds_since_boot()});
  moment.is_first = !before;
  if (before && history::second_of(before->wall) + 1 != moment.second()) explain_gap(moment, *before, *last_time_);

  refresh_description(gpus);
  Snapshot& snapshot = moment.snapshot;
  snapshot.system = overlaid(description_.system, host.snapshot.system);
  host_load_.read(snapshot.system);
  snapshot.pairs = description_.pairs;
  snapshot.other_devices = host.snapshot.other_devices;
  snapshot.node = host.snapshot.node;
  for (const LiveGpu& live : gpus) {
    Gpu& gpu = snapshot.gpus.emplace_back(with_description(live.gpu, description_.gpus));
    if (const auto fault = gpu.fault()) {
      gpu.withdraw_moving_readings(*fault);
      derive_availability(gpu);
    }
    if (const Reading<double> watts = newest_power(live)) moment.joules[gpu.index()] = *watts;
  }
  return moment;
}

}  // namespace gpufacts::events
