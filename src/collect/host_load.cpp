#include "collect/host_load.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "os/files.hpp"

namespace gpufacts {
namespace {

/// Both files have what is needed in their first lines.
constexpr std::size_t bytes_of_first_lines = 256;

Reading<std::vector<double>> numbers_after(std::string_view label, const Reading<std::string>& text) {
  if (!text) return text.missing();
  for (const std::string_view line : split(*text, '\n')) {
    if (!line.starts_with(label)) continue;
    std::vector<double> numbers;
    for (const std::string_view word : split(line, ' ')) {
      if (const auto number = parse_real(word)) numbers.push_back(*number);
    }
    if (!numbers.empty()) return numbers;
  }
  return Reason::no_data;
}

}  // namespace

Reading<double> HostLoad::cpu_percent() {
  // The columns after these repeat parts of them.
  enum Column { idle = 3, waiting_for_disk = 4, count = 8 };
  const auto ticks = numbers_after("cpu ", read_file(system_path("/proc/stat"), bytes_of_first_lines));
  if (!ticks) return ticks.missing();
  if (ticks->size() < count) return Reason::no_data;
  const double all = std::accumulate(ticks->begin(), ticks->begin() + count, 0.0);
  const double busy = all - ticks->at(idle) - ticks->at(waiting_for_disk);
  if (all <= all_ticks_) return Missing{Reason::no_data, "no new sample"};
  return std::clamp(100 * (busy - std::exchange(busy_ticks_, busy)) / (all - std::exchange(all_ticks_, all)), 0.0,
                    100.0);
}

HostLoad HostLoad::begun() {
  HostLoad load;
  System unused;
  load.read(unused);
  return load;
}

void HostLoad::read(System& system) {
  system.set("host.utilization.cpu", cpu_percent());
  const Reading<std::string> memory = read_file(system_path("/proc/meminfo"), bytes_of_first_lines);
  const auto bytes = [&](std::string_view label) {
    return numbers_after(label, memory).map([](const std::vector<double>& kibibytes) { return 1024 * kibibytes[0]; });
  };
  system.set("host.memory.total", bytes("MemTotal:"));
  system.set("host.memory.used", combine(bytes("MemTotal:"), bytes("MemAvailable:"), std::minus<>()));
}

}  // namespace gpufacts
