#pragma once

#include <tuple>

#include "nvml/api.hpp"

// How a value's words fill each of NVML's output types.
namespace standin {

template <class Number>
void fill(Words& words, Number& out) requires(std::is_scalar_v<Number>) {
  words.into(out);
}

inline void fill(Words& words, nvmlUtilization_t& out) { words.into(out.gpu, out.memory); }
inline void fill(Words& words, nvmlMemory_t& out) { words.into(out.total, out.free, out.used); }
inline void fill(Words& words, nvmlBAR1Memory_t& out) { words.into(out.bar1Total, out.bar1Free, out.bar1Used); }
inline void fill(Words& words, nvmlC2cModeInfo_v1_t& out) { words.into(out.isC2cEnabled); }
inline void fill(Words& words, nvmlHostname_v1_t& out) { copy_text(words.word(), out.value, sizeof out.value); }

inline void fill(Words& words, nvmlRowRemapperHistogramValues_t& out) {
  words.into(out.max, out.high, out.partial, out.low, out.none);
}

inline void fill(Words& words, nvmlDeviceAttributes_t& out) {
  out = {};
  words.into(out.multiprocessorCount, out.gpuInstanceSliceCount, out.computeInstanceSliceCount, out.memorySizeMB);
}

inline void fill(Words& words, nvmlPciInfo_t& out) {
  const std::string bus_id = words.word();
  const Address address = parse_address(bus_id);
  copy_text(bus_id, out.busId, sizeof out.busId);
  copy_text(bus_id.substr(4), out.busIdLegacy, sizeof out.busIdLegacy);
  std::tie(out.domain, out.bus, out.device) = std::tie(address.domain, address.bus, address.device);
  words.into(out.pciDeviceId, out.pciSubSystemId);
}

inline void fill(Words& words, nvmlPciInfoExt_t& out) {
  require_version(out.version, nvmlPciInfoExt_v1);
  nvmlPciInfo_t pci;
  fill(words, pci);
  out = {out.version, pci.domain, pci.bus, pci.device, pci.pciDeviceId, pci.pciSubSystemId, 0, 0, {}};
  copy_text(pci.busId, out.busId, sizeof out.busId);
  words.into(out.baseClass, out.subClass);
}

inline void fill(Words& words, nvmlMemory_v2_t& out) {
  require_version(out.version, nvmlMemory_v2);
  words.into(out.total, out.reserved, out.used);
  out.free = out.total - out.reserved - out.used;
}

inline void fill(Words& words, nvmlTemperature_t& out) {
  require_version(out.version, nvmlTemperature_v1);
  words.into(out.temperature);
}

inline void fill(Words& words, nvmlMarginTemperature_t& out) {
  require_version(out.version, nvmlMarginTemperature_v1);
  words.into(out.marginTemperature);
}

inline void fill(Words& words, nvmlDeviceAddressingMode_t& out) {
  require_version(out.version, nvmlDeviceAddressingMode_v1);
  words.into(out.value);
}

inline void fill(Words& words, nvmlDramEncryptionInfo_t& out) {
  require_version(out.version, nvmlDramEncryptionInfo_v1);
  words.into(out.encryptionState);
}

inline void fill(Words& words, nvmlSystemDriverBranchInfo_t& out) {
  require_version(out.version, nvmlSystemDriverBranchInfo_v1);
  copy_text(words.word(), out.branch, sizeof out.branch);
}

inline void fill(Words& words, nvmlEccSramErrorStatus_t& out) {
  require_version(out.version, nvmlEccSramErrorStatus_v1);
  words.into(out.aggregateUncParity, out.aggregateUncSecDed, out.aggregateCor, out.volatileUncParity,
             out.volatileUncSecDed, out.volatileCor, out.aggregateUncBucketL2, out.aggregateUncBucketSm,
             out.aggregateUncBucketPcie, out.aggregateUncBucketMcu, out.aggregateUncBucketOther,
             out.bThresholdExceeded);
}

inline void fill(Words& words, nvmlRepairStatus_t& out) {
  require_version(out.version, nvmlRepairStatus_v1);
  words.into(out.bChannelRepairPending, out.bTpcRepairPending);
}

inline void fill(Words& words, nvmlBBXTimeData_v1_t& out) { words.into(out.timeRun); }

inline void fill(Words& words, nvmlUnrepairableMemoryStatus_v1_t& out) { words.into(out.bUnrepairableMemory); }

inline void fill(Words& words, nvmlPlatformInfo_t& out) {
  require_version(out.version, nvmlPlatformInfo_v2);
  words.into(out.slotNumber, out.trayIndex, out.hostId, out.peerType, out.moduleId);
}

inline void fill(Words& words, nvmlGpuFabricInfo_t& out) { words.into(out.state, out.status, out.cliqueId); }

inline void fill(Words& words, nvmlGpmSupport_t& out) {
  require_version(out.version, NVML_GPM_SUPPORT_VERSION);
  words.into(out.isSupportedDevice);
}

inline void fill(Words& words, nvmlGridLicensableFeatures_t& out) {
  words.into(out.isGridLicenseSupported, out.licensableFeaturesCount);
  for (nvmlGridLicensableFeature_t& feature : out.gridLicensableFeatures) words.into(feature.featureState);
}

/// Gives a value to a function's outputs, in order. A text buffer and its size come last.
template <class... Parameters>
void fill_outputs(const std::string& value, Parameters... arguments) {
  if constexpr ((std::is_same_v<Parameters, char*> || ...)) {
    const std::tuple all{arguments...};
    copy_text(value, std::get<char*>(all), std::get<sizeof...(Parameters) - 1>(all));
  } else {
    Words words(value);
    const auto fill_one = [&]<class T>(T argument) {
      if constexpr (std::is_pointer_v<T> && !std::is_same_v<T, nvmlDevice_t>) fill(words, *argument);
    };
    (fill_one(arguments), ...);
  }
}

}  // namespace standin

/// A function that answers with the value under its own name, and is not supported without one.
#define PLAIN(name) \
  NVML(name, [](const Call& call, auto... arguments) { fill_outputs(supported(call.answer()), arguments...); })
/// A function that, without a value of its own, answers with a fact.
#define SHARED(name, key)                                               \
  NVML(name, [](const Call& call, auto... arguments) {                  \
    const auto own = call.answer();                                     \
    fill_outputs(own ? *own : supported(call.find(key)), arguments...); \
  })
