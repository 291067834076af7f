#include "nvidia/nvlinks.hpp"

#include "os/sysfs.hpp"

namespace gpufacts {
namespace {
using namespace nvml;

// Each question can cost a call into the firmware, so a link to a switch is not asked for its far end.
void add_active_link(Handle device, unsigned link, NvLinks& links) {
  ++links.active;
  const auto type = get(DeviceGetNvLinkRemoteDeviceType, device, link);
  if (type && *type == link_to_switch) {
    ++links.to_switches;
    return;
  }
  const auto pci = get(DeviceGetNvLinkRemotePciInfo_v2, device, link);
  if (!pci) return;
  const PciAddress far_end{pci->domain, pci->bus, pci->device};
  constexpr std::string_view bridge_class = "0x0680";
  if (!type && sysfs::attribute(far_end, "class").value_or("").starts_with(bridge_class)) {
    ++links.to_switches;
  } else {
    links.far_ends.push_back(far_end);
  }
}

}  // namespace

Reading<NvLinks> get_nvlinks(Handle device) {
  NvLinks links;
  std::optional<Missing> error;
  const auto reported = static_cast<unsigned>(std::clamp(get_field(device, nvlink_count).value_or(0), 0.0, 1024.0));
  for (unsigned link = 0; link < std::max(reported, most_nvlinks); ++link) {
    const Reading<unsigned> is_up = get(DeviceGetNvLinkState, device, link);
    if (is_up.is(Reason::not_supported)) continue;
    if (is_up.is(Reason::gpu_lost)) return is_up.missing();
    if (!is_up) {
      error = is_up.missing();
      continue;
    }
    ++links.count;
    if (*is_up != 0) add_active_link(device, link, links);
  }
  // One link's error must not hide that others are down.
  if (error && links.active == links.count) return *error;
  links.count = std::max(links.count, reported);
  if (links.count == 0) return Reason::not_supported;
  if (links.to_switches == 0) {
    links.to_switches =
        std::min(links.active, static_cast<unsigned>(get_field(device, nvswitch_link_count).value_or(0)));
  }
  return links;
}

// Up to Ampere the driver gives totals; later GPUs count each link, with counters that depend on the generation.
Reading<NvLinkErrors> count_nvlink_errors(Handle device) {
  NvLinkErrors errors;
  bool has_any = false;
  const auto add = [&](double& sum, unsigned links, std::initializer_list<FieldId> counters) {
    for (const FieldId counter : counters) {
      for (unsigned link = 0; link < links; ++link) {
        const Reading<double> count = get_field(device, counter, link);
        if (!count) break;
        sum += *count;
        has_any = true;
      }
    }
  };
  add(errors.crc, 1, {all_nvlink_flit_crc_errors, all_nvlink_data_crc_errors});
  add(errors.others, 1, {all_nvlink_replays, all_nvlink_recoveries});
  if (has_any) return errors;
  add(errors.crc, most_nvlinks, {nvlink_crc_errors, nvlink5_receive_errors});
  add(errors.others, most_nvlinks, {nvlink_replays, nvlink_recoveries, nvlink5_recoveries, nvlink5_integrity_errors});
  return has_any ? Reading<NvLinkErrors>(errors) : Reason::not_supported;
}

}  // namespace gpufacts
