#include "views/parts.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {

std::string value_or_reason(const Reading<std::string>& shown) { return shown ? *shown : shown.missing().text(); }

Reading<std::string> memory_use(const Gpu& gpu) {
  const Reading<double> total = gpu.number("memory.total");
  return gpu.number("memory.used").map([&](double used) {
    return formatted("{:.1f}{} GiB", used / gibibyte, total ? formatted("/{:.1f}", *total / gibibyte) : "");
  });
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

std::string gpus_called(std::vector<unsigned> indices) {
  std::sort(indices.begin(), indices.end());
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  return formatted("GPU{} {}", indices.size() == 1 ? "" : "s", range_list(indices));
}

Line driver_line(const System& system) {
  Line line;
  if (const auto driver = system.text("driver_version")) line.add("Driver ", Tone::faint).add(*driver, Tone::title);
  if (const auto cuda = system.text("cuda_version")) {
    line.add(line.width() > 0 ? " · CUDA " : "CUDA ", Tone::faint).add(*cuda, Tone::title);
  }
  return line;
}

Page devices_without_rows(const Snapshot& snapshot, int columns) {
  Page page;
  if (snapshot.gpus.empty() && !failure_of(snapshot)) page.emplace_back("The driver reports no GPU.");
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
