#pragma once

#include <map>

#include "model/snapshot.hpp"
#include "terminal/line.hpp"

// Pieces that several views share.
namespace gpufacts {

/// The value with its unit, or the reason for its absence.
std::string value_or_reason(const Reading<std::string>& shown);
/// "0.5/79.6 GiB"
Reading<std::string> memory_use(const Gpu& gpu);
/// The same, or as much as is known of the memory.
Reading<std::string> memory_cell(const Gpu& gpu);
/// "71/700 W"
Reading<std::string> power_use(const Gpu& gpu);
/// The name, or as much as is known of a GPU that will not give it.
std::string gpu_name(const Gpu& gpu);
/// Without the maker's and the product line's names: "H100 80GB HBM3", "RTX 4090".
std::string short_gpu_name(const Gpu& gpu);
/// As `gpus_called`, but where that would run on: "700 GPUs, such as 0-2,5".
std::string gpus_in_brief(std::vector<unsigned> indices);
/// "MIG 2  1g.10gb"
std::string instance_title(const Gpu& instance);
/// Plain, a warning or bad, by how near the chip is to the temperature at which it slows down.
Tone temperature_tone(const Gpu& gpu);
/// "Driver 580.178.04 · CUDA 13.0", with what there is of it.
Line driver_line(const System& system);

/// What to say of a machine that shows no GPU.
std::string why_no_gpus(const Snapshot& snapshot);
/// The cards that only sysfs knows; and says so where a working driver has no GPU.
Page devices_without_rows(const Snapshot& snapshot, int columns);
/// The lines that hold the text, in any letter case.
Page matching(Page page, std::string_view text);

/// Puts "n/a" where a table has no room for a reason, and keeps the reasons for below it.
class Footnotes {
 public:
  Line cell(const Reading<std::string>& shown, std::string_view what, std::int64_t gpu_index, Tone tone = Tone::plain);
  [[nodiscard]] Page lines(int columns) const;

 private:
  /// By reason, then by what is missing: the GPUs.
  std::map<std::string, std::map<std::string, std::vector<unsigned>>> gaps_;
};

}  // namespace gpufacts
