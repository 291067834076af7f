#include "analysis/health/evidence.hpp"

#include <algorithm>

namespace gpufacts::health {

Reading<double> growth_of(const Field& counter, const Record* earlier, const Record* later) {
  const auto count_in = [&](const Record* record) {
    return record != nullptr ? record->get(counter).map(as_number) : Missing{Reason::no_data, "it needs two readings"};
  };
  // That the counter is missing says more than that a reading is.
  if (earlier == nullptr && later != nullptr && !count_in(later)) return count_in(later);
  return combine(count_in(earlier), count_in(later),
                 [](double before, double after) { return std::max(0.0, after - before); });
}

bool is_in_a_guest(const Gpu& gpu) {
  const std::string mode = gpu.text("virtualization_mode").value_or("");
  return mode == "Pass-Through" || mode == "VGPU";
}

bool is_on_bare_metal(const Gpu& gpu) { return gpu.text("virtualization_mode") == std::string("None"); }

Reading<double> Subject::growth(GpuKey counter) const { return growth_of(counter, &gpu, later); }

std::vector<const Gpu*> Subject::siblings() const {
  std::vector<const Gpu*> others;
  for (const Gpu& other : evidence.snapshot.gpus) {
    // Partners' boards of one model differ in VBIOS and power limit.
    const bool is_alike =
        gpu["name"] && other["name"] == gpu["name"] && other["pci.sub_device_id"] == gpu["pci.sub_device_id"];
    if (is_alike && other.index() != gpu.index() && !other.fault()) others.push_back(&other);
  }
  return others;
}

bool Subject::is_under_load() const {
  // Busier than this, in percent, a GPU has no reason to slow its link down.
  constexpr double loaded_utilization = 50;
  return gpu.number("utilization.gpu").value_or(0) >= loaded_utilization;
}

}  // namespace gpufacts::health
