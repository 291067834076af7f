#include "track/recording.hpp"

#include <algorithm>
#include <cmath>
#include <thread>

#include "base/time.hpp"
#include "os/procfs.hpp"

namespace gpufacts::track {
namespace {

constexpr auto lasting_fields = std::to_array<GpuKey>({"name", "uuid", "memory.total", "enforced.power.limit",
                                                       "clocks.max.sm", "pcie.link.gen.max", "pcie.link.width.max"});

std::optional<double> known(const Reading<double>& reading) { return reading ? std::optional(*reading) : std::nullopt; }

bool lists(const std::vector<Process>& processes, const Process& wanted) {
  return std::any_of(processes.begin(), processes.end(),
                     [&](const Process& process) { return process["pid"] == wanted["pid"]; });
}

Needs for_recording(Needs needs) {
  needs.fields.add({"mig.profile", "activity.graphics"}).add(FieldSet::of(Scope::process));
  needs.slow_fields.add({"pcie.link.gen.max", "pcie.link.width.max"});
  return needs;
}

}  // namespace

std::optional<double> Moment::mean(Channel channel) const {
  const Integral& sum = sums.at(channel);
  return sum.seconds > 0 ? std::optional(sum.value / sum.seconds) : std::nullopt;
}

void Moment::absorb(const Moment& next) {
  end = next.end;
  for (std::size_t channel = 0; channel < channel_count; ++channel) sums.at(channel) += next.sums.at(channel);
  memory_used = std::max(memory_used, next.memory_used);
  temperature = std::max(temperature, next.temperature);
}

Moment Recording::whole() const {
  Moment all;
  for (const Moment& moment : moments) all.absorb(moment);
  return all;
}

Reading<double> Recording::mean(Channel channel) const {
  if (const auto value = whole().mean(channel)) return *value;
  return newest.at(channel) ? Reason::no_data : newest.at(channel);
}

Reading<double> Recording::total(Channel channel) const {
  return mean(channel).map([&](double) { return whole().sums.at(channel).value; });
}

Reading<double> Recording::mean_power() const {
  return energy.map([&](const Energy& figure) { return figure.joules / measured_seconds; });
}

Reading<double> Recording::peak_memory() const {
  const std::optional<double> highest = whole().memory_used;
  return highest ? *highest : gpu.number("memory.used");
}

struct Recorder::Tape {
  Recording recording;
  std::optional<Sample> previous;
  std::optional<double> start;
  double stop = HUGE_VAL;
  double shortest_moment = 0;
  double shortest_step = 0;

  void add(const Sample& sample, const History& history) {
    // What a GPU is stays known after it is lost.
    const Gpu earlier = std::exchange(recording.gpu, sample.gpu);
    for (const GpuKey key : lasting_fields) {
      if (earlier[key]) recording.gpu.offer(key, earlier[key]);
    }
    recording.xid_counts = sample.xid_counts;
    if (previous && start && previous->time < stop) add_moment(sample);
    if (start) add_power(sample, history);
    if (!start) recording.was_busy_before = sample.gpu.number("utilization.gpu").value_or(0) > 10;
    note_processes(sample.gpu);
    for (const Gpu& instance : sample.gpu.mig) note_processes(instance);
    previous = sample;
  }

  void note_processes(const Gpu& holder) {
    constexpr std::size_t most = 256;
    const std::array all{&recording.earlier_processes, &recording.own_processes, &recording.later_processes};
    for (const Process& process : holder.processes.value_or({})) {
      const bool is_known =
          std::any_of(all.begin(), all.end(), [&](const auto* list) { return lists(*list, process); });
      if (is_known || process.text("type") == std::string("graphics")) continue;
      std::vector<Process>& list = *all.at(!start ? 0 : procfs::descends_from_us(*process.integer("pid")) ? 1 : 2);
      if (list.size() < most) list.push_back(process);
    }
  }

  void add_moment(const Sample& sample) {
    Moment moment{std::max(previous->time, *start) - *start, std::min(sample.time, stop) - *start};
    if (moment.seconds() <= 0) return;
    const double inside = moment.seconds() / (sample.time - previous->time);
    for (std::size_t channel = 0; channel < channel_count; ++channel) {
      const Integral change = sample.sums.at(channel) - previous->sums.at(channel);
      moment.sums.at(channel) = {inside * change.value, inside * change.seconds};
      recording.newest.at(channel) = Interval(*previous, sample).mean(static_cast<Channel>(channel));
    }
    moment.memory_used = known(sample.gpu.number("memory.used"));
    moment.temperature = known(sample.gpu.number("temperature.gpu"));

    constexpr std::size_t most_moments = 4096;
    std::vector<Moment>& moments = recording.moments;
    if (moments.size() == most_moments) {
      shortest_moment = 2 * moments.back().end / most_moments;
      for (const Moment& old : std::exchange(moments, {})) append(old);
    }
    append(moment);
  }

  void append(const Moment& moment) {
    std::vector<Moment>& moments = recording.moments;
    if (!moments.empty() && moments.back().seconds() < shortest_moment) return moments.back().absorb(moment);
    moments.push_back(moment);
  }

  void add_power(const Sample& sample, const History& history) {
    constexpr std::size_t most_steps = 16384;
    std::vector<PowerStep>& steps = recording.power_steps;
    for (const PowerStep& step : sample.new_power) {
      if (step.time <= *start || (!steps.empty() && steps.back().time >= stop - *start)) continue;
      if (steps.size() == most_steps) {
        shortest_step = 2 * steps.back().time / most_steps;
        for (const PowerStep& old : std::exchange(steps, {})) append(old);
      }
      append(PowerStep{std::min(step.time, stop) - *start, step.watts});
    }

    const double until = std::min(stop, sample.time);
    const Integral measured = history.energy.between(*start, until);
    Energy energy = sample.energy_quality;
    energy.joules = measured.value;
    recording.measured_seconds = measured.seconds;
    energy.unmeasured_seconds = until - *start - measured.seconds > 1e-3 ? until - *start - measured.seconds : 0;
    recording.energy =
        measured.seconds > 0 ? Reading<Energy>(energy) : sample.energy_trouble.value_or(Missing{Reason::no_data});
  }

  void append(const PowerStep& step) {
    std::vector<PowerStep>& steps = recording.power_steps;
    const double last_began = steps.size() > 1 ? steps[steps.size() - 2].time : 0;
    if (steps.empty() || steps.back().time - last_began >= shortest_step) return steps.push_back(step);
    PowerStep& last = steps.back();
    last = {step.time,
            (last.watts * (last.time - last_began) + step.watts * (step.time - last.time)) / (step.time - last_began)};
  }
};

Recorder::Recorder(unsigned gpu_index, Needs needs)
    : tape_(std::make_shared<Shared<Tape>>()),
      subscription_(gpu_index, for_recording(needs), [tape = tape_](const Sample& sample, const History& history) {
        tape->update([&](Tape& shared) { shared.add(sample, history); });
      }) {
  tape_->update([&](Tape& tape) { tape.recording.gpu.set("index", gpu_index); });
}

void Recorder::prepare(Deadline deadline) const { static_cast<void>(subscription_.fresh(deadline)); }

void Recorder::start(double time) {
  tape_->update([&](Tape& tape) { tape.start = time; });
}

void Recorder::stop(double time) {
  tape_->update([&](Tape& tape) { tape.stop = time; });
}

Recording Recorder::finish(Deadline deadline) const {
  double stop = 0;
  tape_->update([&](Tape& tape) { stop = tape.stop; });
  // The last sample must be far enough from the one before for GPM to cover it.
  const auto last = latest();
  const double wait = last && last->time < stop ? last->time + nvml::Gpm::shortest_interval - steady_seconds() : 0;
  std::this_thread::sleep_for(std::chrono::duration<double>(wait));
  const bool has_answered = subscription_.covering(stop, deadline) != nullptr;

  Recording recording = tape_->copy().recording;
  if (!has_answered) {
    const Missing silence{Reason::timed_out};
    recording.gpu.set_fault(silence);
    recording.gpu.fill(Scope::gpu, FieldSet::of(Scope::gpu), silence);
    recording.newest.fill(silence);
    recording.energy = silence;
  }
  return recording;
}

}  // namespace gpufacts::track
