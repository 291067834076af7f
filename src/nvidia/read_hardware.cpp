#include <span>

#include "base/format.hpp"
#include "base/text.hpp"
#include "catalog/links.hpp"
#include "nvidia/probe.hpp"
#include "os/sysfs.hpp"

namespace gpufacts {
namespace {
using namespace nvml;

Reading<std::string> architecture_name(unsigned architecture) {
  constexpr unsigned blackwell = 10;
  // The numbers between these two are of processors that are no GPUs.
  constexpr unsigned rubin = 13;
  if (architecture == rubin) return std::string("Rubin");
  const Names names{"",       "",       "Kepler",       "Maxwell", "Pascal",   "Volta",
                    "Turing", "Ampere", "Ada Lovelace", "Hopper",  "Blackwell"};
  return architecture <= blackwell ? names(architecture) : Reason::not_in_catalogue;
}

Reading<unsigned> class_code(Handle device) {
  const auto from_nvml = get(DeviceGetPciInfoExt, device).map([](const PciClassInfo& info) {
    return info.base_class << 8U | info.sub_class;
  });
  return or_if_too_old(from_nvml, [&]() -> Reading<unsigned> {
    const auto pci = get(DeviceGetPciInfo_v3, device);
    if (!pci) return pci.missing();
    const auto code = parse_integer(sysfs::attribute({pci->domain, pci->bus, pci->device}, "class").value_or(""), 16);
    return code ? Reading<unsigned>(static_cast<unsigned>(*code) >> 8U) : from_nvml;
  });
}

Reading<std::string_view> inforom_validity(Handle device) {
  const int status = call(DeviceValidateInforom, device);
  if (status != success && status != corrupted_inforom) return missing_for(status);
  return std::string_view(status == success ? "valid" : "invalid");
}

Reading<std::int64_t> slot_generation(const PciInfo& pci) {
  return sysfs::slot_gigatransfers({pci.domain, pci.bus, pci.device}).map(catalog::pcie_generation);
}

void read_product(Probe& p) {
  p.read("brand", p.call(DeviceGetBrand),
         Names{"",
               "Quadro",
               "Tesla",
               "NVS",
               "GRID",
               "GeForce",
               "Titan",
               "NVIDIA Virtual Applications",
               "NVIDIA Virtual PC",
               "NVIDIA Virtual Compute Server",
               "NVIDIA RTX Virtual Workstation",
               "NVIDIA Cloud Gaming",
               "Quadro RTX",
               "NVIDIA RTX",
               "NVIDIA",
               "GeForce RTX",
               "Titan RTX",
               "NVIDIA DLA",
               "NVIDIA RTX Virtual Game Dev",
               "NVIDIA NPU"});
  p.read("architecture", p.call(DeviceGetArchitecture), architecture_name);
  p.read("compute_cap", p.call(DeviceGetCudaComputeCapability),
         [](const auto& version) { return formatted("{}.{}", version[0], version[1]); });
  p.read("part_number", p.text(DeviceGetBoardPartNumber));
  p.read("minor_number", p.call(DeviceGetMinorNumber));
  p.read("cores.cuda", p.call(DeviceGetNumGpuCores));
  p.read("memory.bus_width", p.call(DeviceGetMemoryBusWidth));
  p.read("memory.bar1.total", p.call(DeviceGetBAR1MemoryInfo), &MemoryV1::total);
}

void read_link(Probe& p) {
  const auto code = p.query(class_code);
  p.read("pci.baseClass", code, [](unsigned both) { return both >> 8U; });
  p.read("pci.subClass", code, [](unsigned both) { return both & 0xFFU; });
  const auto generation = p.call(DeviceGetCurrPcieLinkGeneration);
  p.read("pcie.link.gen.current", generation);
  p.read("pcie.link.gen.gpucurrent", generation);
  p.read("pcie.link.gen.max", p.call(DeviceGetMaxPcieLinkGeneration));
  p.read("pcie.link.gen.gpumax", p.call(DeviceGetGpuMaxPcieLinkGeneration));
  p.read("pcie.link.gen.hostmax", p.call(DeviceGetPciInfo_v3), slot_generation);
  p.read("pcie.link.width.current", p.call(DeviceGetCurrPcieLinkWidth));
  p.read("pcie.link.width.max", p.call(DeviceGetMaxPcieLinkWidth));
  p.read("pcie.replays", p.call(DeviceGetPcieReplayCounter));
}

void read_firmware(Probe& p) {
  p.read("vbios_version", p.text(DeviceGetVbiosVersion));
  p.read("inforom.img", p.text(DeviceGetInforomImageVersion));
  p.read("inforom.oem", p.text(DeviceGetInforomVersion, 0U));
  p.read("inforom.ecc", p.text(DeviceGetInforomVersion, 1U));
  p.read("inforom.pwr", p.text(DeviceGetInforomVersion, 2U));
  p.read("inforom.checksum_validation", p.query(inforom_validity));
  p.read("bbx.time_run", p.call(DeviceGetBBXTimeData_v1), &TimeInUse::seconds);
  const auto gsp = p.call(DeviceGetGspFirmwareMode);
  p.read("gsp.mode.current", gsp, output<0>);
  p.read("gsp.mode.default", gsp, output<1>);
}

void read_modes(Probe& p) {
  const auto mig = p.call(DeviceGetMigMode);
  p.read("mig.mode.current", mig, output<0>);
  p.read("mig.mode.pending", mig, output<1>);
  p.read("compute_mode", p.call(DeviceGetComputeMode),
         Names{"Default", "Exclusive_Thread", "Prohibited", "Exclusive_Process"});
  p.read("persistence_mode", p.call(DeviceGetPersistenceMode));
  const auto virtualization = p.call(DeviceGetVirtualizationMode);
  p.read("virtualization_mode", virtualization, Names{"None", "Pass-Through", "VGPU", "Host VGPU", "Host VSGA"});
  p.read("vgpu.licensed", p.call(DeviceGetGridLicensableFeatures_v4), [&](const Licenses& licenses) -> Reading<bool> {
    constexpr unsigned vgpu = 2;
    if (licenses.is_supported == 0 && virtualization() == vgpu)
      return unsupported("this guest's driver takes no licence");
    const std::span features(licenses.features.data(), std::min<std::size_t>(licenses.count, licenses.features.size()));
    return std::ranges::any_of(features, [](const LicensedFeature& feature) { return feature.is_licensed != 0; });
  });
  p.read("addressing_mode", p.call(DeviceGetAddressingMode), [](const VersionedNumber& mode) {
    return Names{"None", "HMM", "ATS"}(mode.value);
  });
  p.refuse(GpuKey("display_mode"), missing_for(deprecated));
  p.read("display_attached", p.call(DeviceGetDisplayMode));
  p.read("display_active", p.call(DeviceGetDisplayActive));
  p.read("accounting.mode", p.call(DeviceGetAccountingMode));
  p.read("accounting.buffer_size", p.call(DeviceGetAccountingBufferSize));

  const auto model = p.call(DeviceGetDriverModel_v2);
  const Names models{"WDDM", "TCC", "MCDM"};
  p.read("driver_model.current", model, [&](const auto& both) { return models(both[0]); });
  p.read("driver_model.pending", model, [&](const auto& both) { return models(both[1]); });
  const auto operation = p.call(DeviceGetGpuOperationMode);
  const Names operations{"All On", "Compute", "Low Double Precision"};
  p.read("gom.current", operation, [&](const auto& both) { return operations(both[0]); });
  p.read("gom.pending", operation, [&](const auto& both) { return operations(both[1]); });
  const auto encryption = p.call(DeviceGetDramEncryptionMode);
  p.read("dramEncryption.mode.current", encryption, [](const auto& both) { return both[0].value; });
  p.read("dramEncryption.mode.pending", encryption, [](const auto& both) { return both[1].value; });
}

void read_vgpu_capabilities(Probe& p) {
  p.read("vgpu_device_capability.fractional_multiVgpu", p.call(DeviceGetVgpuCapabilities, 0U));
  p.read("vgpu_device_capability.heterogeneous_timeSlice_profile", p.call(DeviceGetVgpuCapabilities, 1U));
  p.read("vgpu_device_capability.heterogeneous_timeSlice_sizes", p.call(DeviceGetVgpuCapabilities, 2U));
  p.read("vgpu_device_capability.homogeneous_placements", p.call(DeviceGetVgpuCapabilities, 9U));
  p.read("vgpu_device_capability.mig_timeSlicing", p.call(DeviceGetVgpuCapabilities, 10U));
  p.read("vgpu_device_capability.mig_timeSlicing_mode", p.call(DeviceGetVgpuCapabilities, 11U));
}

}  // namespace

void read_identifiers(Probe& p) {
  const auto pci = p.call(DeviceGetPciInfo_v3);
  p.read("pci.bus_id", pci, [](const PciInfo& info) { return text_in(info.bus_id); });
  p.read("pci.domain", pci, &PciInfo::domain);
  p.read("pci.bus", pci, &PciInfo::bus);
  p.read("pci.device", pci, &PciInfo::device);
  p.read("pci.device_id", pci, [](const PciInfo& info) { return pci_id_text(info.device_id); });
  p.read("pci.sub_device_id", pci, [](const PciInfo& info) { return pci_id_text(info.subsystem_id); });
  p.read("name", p.text(DeviceGetName));
  p.read("uuid", p.text(DeviceGetUUID));
  p.read("serial", p.text(DeviceGetSerial));
}

void read_hardware(Probe& p) {
  read_product(p);
  read_modes(p);
  read_link(p);
  read_firmware(p);
  read_vgpu_capabilities(p);
}

}  // namespace gpufacts
