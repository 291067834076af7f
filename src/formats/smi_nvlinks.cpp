#include "formats/smi_nvlinks.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace gpufacts::smi {
namespace {

using Lines = std::vector<std::string_view>;

/// The lines below each "GPU 0: NVIDIA RTX A6000 (UUID: GPU-…)".
std::map<Gpu*, Lines> lines_by_gpu(Snapshot& snapshot, std::string_view answer) {
  std::map<Gpu*, Lines> by_gpu;
  Lines* current = nullptr;
  for (const std::string_view raw : split(answer, '\n')) {
    const std::string_view line = trim(raw);
    const auto index = line.starts_with("GPU ") ? parse_integer(split(line.substr(4), ':').front()) : std::nullopt;
    if (index) {
      const auto gpu = std::ranges::find(snapshot.gpus, *index, &Gpu::index);
      current = gpu != snapshot.gpus.end() && !gpu->fault() ? &by_gpu[&*gpu] : nullptr;
    } else if (current != nullptr && !line.empty()) {
      current->push_back(line);
    }
  }
  return by_gpu;
}

}  // namespace

// "Link 0: 14.062 GB/s" or "Link 1: <inactive>"
void add_link_states(Snapshot& snapshot, std::string_view answer) {
  for (const auto& [gpu, lines] : lines_by_gpu(snapshot, answer)) {
    const auto count_of = [&all = lines](std::string_view words) {
      return std::ranges::count_if(all, [&](std::string_view line) { return contains(lower(line), words); });
    };
    const auto active = count_of("b/s") + count_of("<sleep>");
    const auto links = active + count_of("<inactive>");
    if (links > 0) gpu->set("nvlink.links", links);
    if (links > 0 || count_of("all links are inactive") > 0) {
      gpu->set("nvlink.active", active);
    } else if (lines.empty() || count_of("not have or support") > 0) {
      for (const GpuKey key : {GpuKey("nvlink.links"), GpuKey("nvlink.active")}) gpu->set(key, Reason::not_supported);
    }
  }
}

// "Link 0: Replay Errors: 0". From NVLink 5 on it lists dozens of other counters, which are not read.
void add_link_errors(Snapshot& snapshot, std::string_view answer) {
  for (const auto& [gpu, lines] : lines_by_gpu(snapshot, answer)) {
    std::optional<double> all;
    double crc = 0;
    for (const std::string_view line : lines) {
      const Lines parts = split(line, ':');
      const std::string_view kind = parts.size() == 3 ? trim(parts[1]) : "";
      const std::optional<double> count = parse_real(trim(parts.back()));
      const bool is_crc = kind.starts_with("CRC") && kind.ends_with("Errors");
      if (!count || !(is_crc || kind == "Replay Errors" || kind == "Recovery Errors")) continue;
      all = all.value_or(0) + *count;
      crc += is_crc ? *count : 0;
    }
    if (!all) continue;
    gpu->set("nvlink.errors", *all);
    gpu->set("nvlink.errors.crc", crc);
  }
}

}  // namespace gpufacts::smi
