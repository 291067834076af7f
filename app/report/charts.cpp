#include "report/charts.hpp"

#include <functional>

namespace gpufacts {

TimeAxis time_axis(double seconds, std::size_t gpu_count) {
  // With a dozen series for each GPU, about 3 MB.
  constexpr std::size_t most_levels_of_all = 14'000;
  return {.seconds = seconds,
          .shown = {0, seconds},
          .most_levels = most_levels_of_all / std::max<std::size_t>(gpu_count, 1)};
}

Html host_chart(const HostUse& host, const TimeAxis& axis) {
  const auto series = [&](std::string_view name, double HostInterval::*cpu) {
    Series made{name};
    if (host.between(0, axis.seconds).*cpu == 0) return made;
    for (const HostInterval& interval : host.intervals) {
      made.levels.push_back({{interval.start, interval.end}, interval.*cpu / interval.seconds()});
    }
    return made;
  };
  return line_chart("The command's CPU, cores", axis, 1,
                    {series("main", &HostInterval::main_cpu), series("workers", &HostInterval::worker_cpu),
                     series("compilers", &HostInterval::compiler_cpu)});
}

Html timeline_charts(const Recording& recording, const TimeAxis& axis) {
  const auto series = [&](std::string_view name, double unit, const auto& figure) {
    Series made{name};
    for (const Interval& interval : recording.intervals) {
      if (const std::optional<double> value = std::invoke(figure, interval))
        made.levels.push_back({{interval.start, interval.end}, *value / unit});
    }
    return made;
  };
  const auto means = [&](std::string_view name, GpuKey key, double unit = 1) {
    return series(name, unit, [&](const Interval& interval) { return interval.mean(key); });
  };
  Series draw{"draw"};

  for (const PowerStep& step : recording.power_steps) draw.levels.push_back({{step.start, step.end}, step.watts});
  Series limit{"limit"};
  if (const auto watts = recording.gpu.number("enforced.power.limit"); watts && !draw.levels.empty())
    limit.levels = {{{0, axis.seconds}, *watts}};

  Html charts = line_chart("Power, W", axis, 10, {draw, limit});
  charts += line_chart("Activity, %", axis, 100,
                       {means("SM", "activity.sm"), means("tensor", "activity.tensor"),
                        means("memory", "activity.memory"), means("utilisation", "utilization.gpu")});
  charts += line_chart("SM clock, MHz", axis, 100, {means("", "clocks.current.sm", 1e6)});
  charts += line_chart("Temperature, °C", axis, 80, {series("", 1, &Interval::hottest)});
  charts += line_chart("Memory used, GiB", axis, 1, {series("", gibibyte, &Interval::peak_memory)});
  charts += line_chart("PCIe, GB/s", axis, 1, {means("in", "pcie.rx", 1e9), means("out", "pcie.tx", 1e9)});
  return charts;
}

}  // namespace gpufacts
