#pragma once

#include <filesystem>
#include <random>

#include "analysis/availability.hpp"
#include "history/reader.hpp"
#include "history/writer.hpp"
#include "unit/support.hpp"

namespace gpufacts::history {

/// 2026-03-02T00:00:00Z
inline constexpr Second midnight = 1772409600;

inline Process process_of(std::int64_t pid, const std::string& user, double gibibytes, double idle_seconds = 0) {
  Process process;
  process.set("pid", pid);
  process.set("user", user);
  process.set("name", "python");
  process.set("type", "compute");
  process.set("started", pid);
  process.set("used_memory", gibibytes * gibibyte);
  process.set("idle", idle_seconds);
  process.set("seen_working", true);
  return process;
}

/// A card of 80 GiB.
inline Gpu gpu_with(std::int64_t index, const std::vector<Process>& processes) {
  Gpu gpu;
  gpu.set("index", index);
  gpu.set("uuid", "GPU-abcd000" + std::to_string(index));
  gpu.set("state", "ok");
  gpu.set("pci.bus_id", "00000000:1" + std::to_string(index) + ":00.0");
  double used = 0;
  for (const Process& process : processes) used += *process.number("used_memory");
  gpu.set("memory.total", 80 * gibibyte);
  gpu.set("memory.used", used);
  gpu.set("memory.free", 80 * gibibyte - used);
  gpu.set("memory.unattributed", 0);
  gpu.set("utilization.gpu", 0);
  gpu.processes = processes;
  derive_availability(gpu);
  return gpu;
}

/// Each GPU takes 100 J.
inline Moment moment_at(Second time, std::vector<Gpu> gpus = {gpu_with(0, {})}) {
  Moment moment{.time = wall_time_at(time), .clock = static_cast<double>(time)};
  for (const Gpu& gpu : gpus) moment.joules[gpu.index()] = 100;
  moment.snapshot.gpus = std::move(gpus);
  return moment;
}

inline Event event_at(Second time, const std::string& subject, Severity severity, std::size_t message_size = 1) {
  Event event{
      .time = wall_time_at(time), .id = std::string(event_id::xid), .subject = subject, .gpu = 0, .severity = severity};
  event.set_message(std::string(message_size, 'x'));
  return event;
}

class HistoryFile : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(std::filesystem::create_directory(folder)); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  [[nodiscard]] std::string path() const { return folder + "/" + awkward_file_name; }
  void record(Period period, const std::function<Moment(Second)>& moment, const Retention& retention = {}) const {
    Writer writer(path(), retention);
    for (Second start = period.start; start < period.end; start += minute) {
      std::vector<Moment> moments;
      for (Second time = start; time < std::min(start + minute, period.end); ++time) moments.push_back(moment(time));
      writer.write(moments, {});
    }
    writer.finish();
  }
  void record(Period period, const Retention& retention = {}) const {
    record(
        period, [](Second time) { return moment_at(time); }, retention);
  }

  std::string folder = testing::TempDir() + "history-" + std::to_string(std::random_device()());
};

}  // namespace gpufacts::history
