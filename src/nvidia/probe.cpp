#include "nvidia/probe.hpp"

#include "base/format.hpp"

namespace gpufacts {

void Probe::store(const Field& field, const Reading<Value>& reading) {
  is_lost_ = reading.is(Reason::gpu_lost);
  gpu_.update([&](Gpu& gpu) {
    gpu.put(field, reading);
    if (is_lost_) gpu.set_fault(reading.missing());
  });
}

Reading<std::string> Names::name(std::size_t value) const {
  if (value >= names_.size()) return formatted("unknown ({})", value);
  if (names_[value].empty()) return Reason::not_supported;
  return std::string(names_[value]);
}

}  // namespace gpufacts
