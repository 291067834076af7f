#include "nvidia/nvlinks.hpp"

#include "os/sysfs.hpp"

namespace gpufacts {
namespace {
using namespace nvml;

bool ends_at_switch(Handle device, unsigned link, const Reading<PciAddress>& far_end) {
  if (const auto type = get(DeviceGetNvLinkRemoteDeviceType, device, link)) return *type == link_to_switch;
  constexpr std::string_view bridge_class = "0x0680";
  return far_end && sysfs::attribute(*far_end, "class").value_or("").starts_with(bridge_class);
}

}  // namespace

Reading<NvLinks> get_nvlinks(Handle device) {
  NvLinks links;
  const auto reported = static_cast<unsigned>(std::clamp(get_field(device, nvlink_count).value_or(0), 0.0, 1024.0));
  for (unsigned link = 0; link < std::max(reported, most_nvlinks); ++link) {
    const Reading<unsigned> is_up = get(DeviceGetNvLinkState, device, link);
    if (is_up.is(Reason::not_supported)) continue;
    if (!is_up) return is_up.missing();
    ++links.count;
    if (*is_up == 0) continue;
    ++links.active;
    const auto far_end = get(DeviceGetNvLinkRemotePciInfo_v2, device, link).map([](const PciInfo& pci) {
      return PciAddress{pci.domain, pci.bus, pci.device};
    });
    if (ends_at_switch(device, link, far_end)) {
      ++links.to_switches;
    } else if (far_end) {
      links.far_ends.push_back(*far_end);
    }
  }
  links.count = std::max(links.count, reported);
  if (links.count == 0) return Reason::not_supported;
  if (links.to_switches == 0) {
    links.to_switches =
        std::min(links.active, static_cast<unsigned>(get_field(device, nvswitch_link_count).value_or(0)));
  }
  return links;
}

// Up to Ampere the driver gives totals; later GPUs count each link, with counters that depend on the generation.
Reading<double> count_nvlink_errors(Handle device) {
  Reading<double> total = Reason::not_supported;
  const auto add = [&](FieldId counter, unsigned link) {
    const Reading<double> count = get_field(device, counter, link);
    if (count) total = total.value_or(0) + *count;
    return count.has_value();
  };
  for (const FieldId counter : {all_nvlink_crc_errors, all_nvlink_replays, all_nvlink_recoveries}) add(counter, 0);
  if (total) return total;
  for (const FieldId counter : {nvlink_crc_errors, nvlink_replays, nvlink_recoveries, nvlink5_recoveries}) {
    for (unsigned link = 0; link < most_nvlinks && add(counter, link);) ++link;
  }
  return total;
}

}  // namespace gpufacts
