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

bool has_answered(const Gpu& gpu) {
  const auto is_an_answer = [](const Record::Entry& entry) { return entry.reading && entry.field->is(moving); };
  const Reading<Value>& memory = gpu["memory.total"];
  if (gpu.fault() || memory.is(Reason::not_read)) return false;
  return !memory.is(Reason::not_in_file) || std::ranges::any_of(gpu.entries(), is_an_answer);
}

bool is_a_vgpu(const Gpu& gpu) { return gpu.text("virtualization_mode") == std::string("VGPU"); }

bool is_in_a_guest(const Gpu& gpu) {
  return is_a_vgpu(gpu) || gpu.text("virtualization_mode") == std::string("Pass-Through");
}

bool is_on_bare_metal(const Gpu& gpu) { return gpu.text("virtualization_mode") == std::string("None"); }

Reading<double> Subject::growth(GpuKey counter) const { return growth_of(counter, &gpu, later); }

const catalog::Product& Subject::product() const {
  return known_product ? *known_product : known_product.emplace(catalog::Product::of(gpu));
}

const std::vector<const Gpu*>& Subject::siblings() const {
  if (known_siblings) return *known_siblings;
  std::vector<const Gpu*>& others = known_siblings.emplace();
  const Reading<Value>& name = gpu["name"];
  // Partners' boards of one model differ in VBIOS and power limit.
  const Reading<Value>& board = gpu["pci.sub_device_id"];
  // A shortened name fits several models, and a GeForce's name does not tell who made the board.
  if (!name || product().is_name_shortened || (product().is_geforce() && !board)) return others;
  const std::int64_t index = gpu.index();
  for (const Gpu& other : evidence.snapshot.gpus) {
    const bool is_alike = other["name"] == name && other["pci.sub_device_id"] == board;
    if (is_alike && other.index() != index && !other.fault()) others.push_back(&other);
  }
  return others;
}

bool Subject::is_under_load() const {
  // Busier than this, in percent, a GPU has no reason to slow its link down.
  constexpr double loaded_utilization = 50;
  return gpu.number("utilization.gpu").value_or(0) >= loaded_utilization;
}

}  // namespace gpufacts::health
