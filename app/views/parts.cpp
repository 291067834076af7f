#include "views/parts.hpp"

#include <algorithm>
#include <limits>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/throttle.hpp"

namespace gpufacts {

std::string value_or_reason(const Reading<std::string>& shown) { return shown ? *shown : shown.missing().text(); }

Reading<std::string> memory_use(const Gpu& gpu) {
  const Reading<double> total = gpu.number("memory.total");
  return gpu.number("memory.used").map([&](double used) {
    return formatted("{:.1f}{} GiB", used / gibibyte, total ? formatted("/{:.1f}", *total / gibibyte) : "");
  });
}

Reading<std::string> memory_cell(const Gpu& gpu) {
  const Reading<std::string> use = memory_use(gpu);
  if (use) return use;
  return gpu.is_on("memory.shared")
             ? Reading<std::string>("shared with host")
             : either(use, gpu.shown("memory.total").map([](const std::string& total) { return "of " + total; }));
}

Reading<std::string> power_use(const Gpu& gpu) {
  const Reading<double> limit = gpu.number("enforced.power.limit");
  return gpu.number("power.draw").map([&](double watts) {
    return formatted("{:.0f}{} W", watts, limit ? formatted("/{:.0f}", *limit) : "");
  });
}

std::string gpu_name(const Gpu& gpu) {
  return either(gpu.text("name"), gpu.text("pci.bus_id")).value_or("unnamed GPU");
}

std::string short_gpu_name(const Gpu& gpu) {
  std::string name = gpu_name(gpu);
  for (const std::string_view prefix : {"NVIDIA ", "GeForce "}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  return name;
}

std::string instance_title(const Gpu& instance) {
  return formatted("MIG {}  {}", instance.index(), instance.text("mig.profile").value_or(""));
}

Tone temperature_tone(const Gpu& gpu) {
  constexpr double unknown = std::numeric_limits<double>::infinity();
  constexpr double near_degrees = 10;
  constexpr double very_near_degrees = 3;
  const Reading<double> to_slowdown =
      combine(gpu.number("temperature.slowdown"), gpu.number("temperature.gpu"), std::minus<>());
  const double margin = std::min(to_slowdown.value_or(unknown), gpu.number("temperature.gpu.tlimit").value_or(unknown));
  const bool is_slowed = (throttle::mask_of(gpu).value_or(0) & throttle::for_heat) != 0;
  return is_slowed || margin <= very_near_degrees ? Tone::bad : margin <= near_degrees ? Tone::warning : Tone::plain;
}

Line driver_line(const System& system) {
  Line line;
  if (const auto driver = system.text("driver_version")) line.add("Driver ", Tone::faint).add(*driver, Tone::title);
  if (const auto cuda = system.text("cuda_version")) {
    line.add(line.width() > 0 ? " · CUDA " : "CUDA ", Tone::faint).add(*cuda, Tone::title);
  }
  return line;
}

std::string why_no_gpus(const Snapshot& snapshot) {
  if (failure_of(snapshot) && !snapshot.problems.empty()) return snapshot.problems.front().message;
  const bool are_left_out = snapshot.system.integer("count").value_or(0) > 0;
  return are_left_out ? "There is no GPU to show." : "The driver reports no GPU.";
}

Page devices_without_rows(const Snapshot& snapshot, int columns) {
  Page page;
  if (snapshot.gpus.empty() && !failure_of(snapshot)) page.emplace_back(why_no_gpus(snapshot));
  if (snapshot.other_devices.empty()) return page;
  append_paragraph(page, {Line("Other devices", Tone::title)});
  for (const OtherDevice& device : snapshot.other_devices) {
    std::string text = value_or_reason(device.text("name"));
    if (const auto architecture = device.text("architecture")) text += ", " + *architecture;
    if (const auto driver = device.text("kernel_driver"))
      text += *driver == "none" ? " (no driver)" : formatted(" (driver: {})", *driver);
    append(page,
           wrapped(Line(device.text("pci.bus_id").value_or(""), Tone::faint).cut_to(16).add("  "), text, columns));
  }
  return page;
}

std::string gpus_in_brief(std::vector<unsigned> indices) {
  constexpr std::size_t longest_list = 40;
  constexpr std::size_t examples = 3;
  if (std::string all = gpus_called(indices); all.size() <= longest_list) return all;
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  return formatted("{} GPUs, such as {}", indices.size(), range_list({indices.begin(), indices.begin() + examples}));
}

Page matching(Page page, std::string_view text) {
  const std::string wanted = lower(text);
  std::erase_if(page, [&](const Line& line) { return !contains(lower(line.text()), wanted); });
  return page;
}

Line Footnotes::cell(const Reading<std::string>& shown, std::string_view what, std::int64_t gpu_index, Tone tone) {
  if (shown) return {*shown, tone};
  gaps_[shown.missing().text()][std::string(what)].push_back(static_cast<unsigned>(gpu_index));
  return {"n/a", Tone::faint};
}

Page Footnotes::lines(int columns) const {
  Page page;
  for (const auto& [reason, subjects] : gaps_) {
    std::map<std::string, std::vector<std::string>> by_gpus;
    for (const auto& [what, indices] : subjects) by_gpus[gpus_called(indices)].push_back(what);
    for (const auto& [gpus, whats] : by_gpus) {
      append(page, wrapped({"n/a  ", Tone::faint}, formatted("{} of {}: {}", join(whats, ", "), gpus, reason), columns,
                           Tone::faint));
    }
  }
  return page;
}

}  // namespace gpufacts
