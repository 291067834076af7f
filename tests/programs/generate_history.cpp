// Records a made-up machine of 8 GPUs through the real writer, as fast as it can, up to the present:
//   generate_history FILE SECONDS [SECONDS IN EACH WRITE]
// It goes on after what the file has, and prints each second up to which all is written.
#include <iostream>
#include <random>

#include "analysis/availability.hpp"
#include "base/format.hpp"
#include "events/gpu_events.hpp"
#include "events/process_events.hpp"
#include "formats/snapshot_file.hpp"
#include "history/writer.hpp"
#include "model/throttle.hpp"

namespace {

using namespace gpufacts;
using namespace gpufacts::history;

constexpr int gpu_count = 8;
constexpr double idle_holder_seconds = 900;
constexpr double allocation_step = 2 * mebibyte;

/// Each GPU runs one job after another. Every second GPU also has a forgotten notebook.
class MadeUpMachine {
 public:
  explicit MadeUpMachine(Snapshot machine) {
    machine.keep_only(FieldSet::all_but(from_cuda | moving));
    snapshot_.system = machine.system;
    for (int index = 0; index < gpu_count; ++index) {
      Gpu& gpu = snapshot_.gpus.emplace_back(machine.gpus.front());
      gpu.set("index", index);
      gpu.set("uuid", formatted("GPU-0a1b2c3d-{:04}-4000-8000-00000000a100", index));
    }
  }

  Moment at(Second time) {
    Moment moment{.time = wall_time_at(time), .clock = static_cast<double>(time)};
    snapshot_.system.set("host.utilization.cpu", between(10, 60));
    snapshot_.system.set("host.memory.used", between(200, 210) * gibibyte);
    for (Gpu& gpu : snapshot_.gpus) {
      work(gpu, time);
      moment.joules[gpu.index()] = *gpu.number("power.draw");
    }
    moment.snapshot = snapshot_;
    return moment;
  }

 private:
  double between(double least, double most) { return std::uniform_real_distribution(least, most)(random_); }

  Process process(std::int64_t job, Second age, double gibibytes, bool works) {
    constexpr std::array users{"ada", "grace", "alan", "edsger", "barbara"};
    Process made;
    made.set("pid", 1000 + job % 4'000'000);
    made.set("name", "python");
    made.set("user", users.at(static_cast<std::size_t>(job) % users.size()));
    made.set("command", formatted("/opt/conda/envs/training/bin/python -u train.py --config runs/{}.yaml", job));
    made.set("started", job);
    made.set("slurm_job", std::to_string(job));
    made.set("type", "compute");
    made.set("age", age);
    made.set("used_memory", std::round(gibibytes * gibibyte / allocation_step) * allocation_step);
    made.set("host_memory", between(12, 13) * gibibyte);
    made.set("utilization.sm", works ? between(90, 100) : 0);
    made.set("utilization.cpu", works ? between(95, 130) : 0);
    made.set("idle", works ? between(0, 1) : static_cast<double>(age));
    made.set("seen_working", works);
    made.fill(Scope::process, FieldSet::of(Scope::process), {Reason::no_data});
    return made;
  }

  void work(Gpu& gpu, Second time) {
    const Second length = (gpu.index() + 1) * 20 * minute;
    const Second age = time % length;
    const bool works = age < length - minute;
    std::vector<Process> processes;
    if (works) processes.push_back(process(time / length * gpu_count + gpu.index(), age, between(60, 64), true));
    if (gpu.index() % 2 == 1) processes.push_back(process(time / day * gpu_count + gpu.index(), time % day, 9, false));
    double used = 0;
    for (const Process& one : processes) used += *one.number("used_memory") + 5 * allocation_step;
    gpu.processes = processes;
    gpu.set("state", "ok");
    gpu.set("memory.used", used);
    gpu.set("memory.free", *gpu.number("memory.total") - used);
    gpu.set("memory.unattributed", 5 * allocation_step * static_cast<double>(processes.size()));
    const double load = works ? 1 : 0;
    for (const GpuKey key :
         std::to_array<GpuKey>({"utilization.gpu", "utilization.memory", "activity.sm", "activity.occupancy",
                                "activity.tensor", "activity.fp32", "activity.memory"}))
      gpu.set(key, load * between(20, 100));
    for (const GpuKey key : std::to_array<GpuKey>({"utilization.encoder", "utilization.decoder", "activity.fp64"}))
      gpu.set(key, 0);
    for (const GpuKey key : std::to_array<GpuKey>({"pcie.rx", "pcie.tx", "nvlink.rx", "nvlink.tx"}))
      gpu.set(key, load * between(1e8, 5e10));
    for (const GpuKey key : std::to_array<GpuKey>({"temperature.gpu", "temperature.memory", "temperature.gpu.tlimit"}))
      gpu.set(key, between(35, 75));
    gpu.set("fan.speed", Reason::not_supported);
    gpu.set("power.draw", 90 + load * between(400, 610));
    gpu.set("clocks.current.sm", std::round(between(1500, 1980)) * 1e6);
    gpu.set("clocks.current.memory", 2619e6);
    gpu.set("clocks_event_reasons.active", works ? throttle::power_cap : throttle::idle);
    derive_availability(gpu);
  }

  Snapshot snapshot_;
  std::mt19937 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): each run makes the same
};

void generate(const std::string& path, Second seconds, std::size_t seconds_in_a_write) {
  Writer writer(path, {});
  const Second end = second_of(wall_time());
  const Second start = writer.last_second().value_or(end - seconds - 1) + 1;
  MadeUpMachine machine(demo_snapshot());
  std::vector<events::GpuEvents> of_gpus(gpu_count);
  std::vector of_processes(gpu_count, events::ProcessEvents(idle_holder_seconds));
  std::vector<Moment> moments;
  std::vector<Event> events;
  for (Second time = start; time < end; ++time) {
    const Moment& moment = moments.emplace_back(machine.at(time));
    for (std::size_t gpu = 0; gpu < gpu_count; ++gpu) {
      of_gpus[gpu].see(moment, moment.snapshot.gpus[gpu], events);
      of_processes[gpu].see(moment, moment.snapshot.gpus[gpu], events);
    }
    if (moments.size() < seconds_in_a_write && time + 1 < end) continue;
    writer.write(std::exchange(moments, {}), std::exchange(events, {}));
    writer.sync();
    std::cout << time << std::endl;
  }
  writer.finish();
}

}  // namespace

int main(int count, char** words) try {
  if (count < 3) throw std::invalid_argument("usage: generate_history FILE SECONDS [SECONDS IN EACH WRITE]");
  generate(words[1], std::stol(words[2]), count > 3 ? std::stoul(words[3]) : 30);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
