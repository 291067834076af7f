// Our declarations of NVML and CUDA against NVIDIA's headers.
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <map>
#include <set>
#include <typeindex>

#include "model/throttle.hpp"
#include "nvidia/cuda.hpp"
#include "nvidia/nvml.hpp"
#include "standin/cuda_header.hpp"
#include "unit/support.hpp"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace gpufacts::abi_test {
using namespace nvml;

using Twins = std::set<std::pair<std::type_index, std::type_index>>;

template <class Struct, class Member>
std::pair<std::size_t, std::size_t> place_of(Member Struct::*member) {
  const Struct object{};
  return {reinterpret_cast<const char*>(&(object.*member)) - reinterpret_cast<const char*>(&object), sizeof(Member)};
}

template <class Ours, class Theirs>
struct Layout {
  explicit Layout(Twins& twins) {
    twins.emplace(typeid(Ours), typeid(Theirs));
    EXPECT_EQ(sizeof(Ours), sizeof(Theirs)) << typeid(Theirs).name();
    EXPECT_EQ(alignof(Ours), alignof(Theirs)) << typeid(Theirs).name();
  }
  Layout& version(unsigned word) {
    EXPECT_EQ(Ours{}.version, word) << typeid(Theirs).name();
    EXPECT_EQ(place_of(&Ours::version), place_of(&Theirs::version)) << typeid(Theirs).name();
    return *this;
  }
  template <class Check>
  Layout& with(Check check) {
    check(Ours{}, Theirs{});
    return *this;
  }
};

#define AS(ours, theirs)                                                                      \
  with([]<class Ours, class Theirs>(const Ours&, const Theirs&) {                             \
    EXPECT_EQ(place_of(&Ours::ours), place_of(&Theirs::theirs)) << #ours " against " #theirs; \
  })

Twins compare_structs() {
  Twins twins;
  // clang-format off
  Layout<PciInfo, nvmlPciInfo_t>(twins).AS(legacy_bus_id, busIdLegacy).AS(domain, domain).AS(bus, bus)
      .AS(device, device).AS(device_id, pciDeviceId).AS(subsystem_id, pciSubSystemId).AS(bus_id, busId);
  Layout<PciClassInfo, nvmlPciInfoExt_t>(twins).version(nvmlPciInfoExt_v1).AS(domain, domain).AS(bus, bus)
      .AS(device, device).AS(device_id, pciDeviceId).AS(subsystem_id, pciSubSystemId).AS(base_class, baseClass)
      .AS(sub_class, subClass).AS(bus_id, busId);
  Layout<MemoryV1, nvmlMemory_t>(twins).AS(total, total).AS(free, free).AS(used, used);
  Layout<MemoryV1, nvmlBAR1Memory_t>(twins).AS(total, bar1Total).AS(free, bar1Free).AS(used, bar1Used);
  Layout<MemoryV2, nvmlMemory_v2_t>(twins).version(nvmlMemory_v2).AS(total, total).AS(reserved, reserved)
      .AS(free, free).AS(used, used);
  Layout<Utilization, nvmlUtilization_t>(twins).AS(gpu, gpu).AS(memory, memory);
  Layout<ProcessV1, nvmlProcessInfo_v1_t>(twins).AS(pid, pid).AS(used_memory, usedGpuMemory);
  Layout<ProcessV2, nvmlProcessInfo_v2_t>(twins).AS(pid, pid).AS(used_memory, usedGpuMemory)
      .AS(gpu_instance, gpuInstanceId).AS(compute_instance, computeInstanceId);
  Layout<ProcessSample, nvmlProcessUtilizationSample_t>(twins).AS(pid, pid).AS(microseconds, timeStamp).AS(sm, smUtil)
      .AS(memory, memUtil).AS(encoder, encUtil).AS(decoder, decUtil);
  Layout<LicensedFeature, nvmlGridLicensableFeature_t>(twins).AS(is_licensed, featureState).AS(expiry, licenseExpiry);
  Layout<Licenses, nvmlGridLicensableFeatures_t>(twins).AS(is_supported, isGridLicenseSupported)
      .AS(count, licensableFeaturesCount).AS(features, gridLicensableFeatures);
  Layout<InstanceAttributes, nvmlDeviceAttributes_t>(twins).AS(sms, multiprocessorCount)
      .AS(copy_engines, sharedCopyEngineCount).AS(decoders, sharedDecoderCount).AS(encoders, sharedEncoderCount)
      .AS(jpeg_engines, sharedJpegCount).AS(flow_engines, sharedOfaCount).AS(gpu_slices, gpuInstanceSliceCount)
      .AS(compute_slices, computeInstanceSliceCount).AS(memory_mib, memorySizeMB);
  Layout<FieldValue, nvmlFieldValue_t>(twins).AS(id, fieldId).AS(scope, scopeId).AS(timestamp, timestamp)
      .AS(latency, latencyUsec).AS(type, valueType).AS(status, nvmlReturn).AS(bits, value);
  Layout<Temperature, nvmlTemperature_t>(twins).version(nvmlTemperature_v1).AS(sensor, sensorType)
      .AS(celsius, temperature);
  Layout<VersionedNumber, nvmlMarginTemperature_t>(twins).version(nvmlMarginTemperature_v1)
      .AS(value, marginTemperature);
  Layout<VersionedNumber, nvmlDeviceAddressingMode_t>(twins).version(nvmlDeviceAddressingMode_v1).AS(value, value);
  Layout<VersionedNumber, nvmlDramEncryptionInfo_t>(twins).version(nvmlDramEncryptionInfo_v1)
      .AS(value, encryptionState);
  Layout<PendingRepairs, nvmlRepairStatus_t>(twins).version(nvmlRepairStatus_v1).AS(channel, bChannelRepairPending)
      .AS(tpc, bTpcRepairPending);
  Layout<TimeInUse, nvmlBBXTimeData_v1_t>(twins).AS(seconds, timeRun);
  Layout<UnrepairableMemory, nvmlUnrepairableMemoryStatus_v1_t>(twins).AS(is_present, bUnrepairableMemory);
  Layout<SpareRows, nvmlRowRemapperHistogramValues_t>(twins).AS(max, max).AS(high, high).AS(partial, partial)
      .AS(low, low).AS(none, none);
  Layout<SramErrors, nvmlEccSramErrorStatus_t>(twins).version(nvmlEccSramErrorStatus_v1)
      .AS(lifetime_parity, aggregateUncParity).AS(lifetime_secded, aggregateUncSecDed)
      .AS(lifetime_corrected, aggregateCor).AS(recent_parity, volatileUncParity).AS(recent_secded, volatileUncSecDed)
      .AS(recent_corrected, volatileCor).AS(in_l2, aggregateUncBucketL2).AS(in_sm, aggregateUncBucketSm)
      .AS(in_pcie, aggregateUncBucketPcie).AS(in_mcu, aggregateUncBucketMcu).AS(elsewhere, aggregateUncBucketOther)
      .AS(threshold_exceeded, bThresholdExceeded);
  Layout<Platform, nvmlPlatformInfo_t>(twins).version(nvmlPlatformInfo_v2).AS(guid, ibGuid)
      .AS(chassis_serial, chassisSerialNumber).AS(slot, slotNumber).AS(tray, trayIndex).AS(host, hostId)
      .AS(peer_type, peerType).AS(module, moduleId);
  Layout<FabricV1, nvmlGpuFabricInfo_t>(twins).AS(cluster_uuid, clusterUuid).AS(status, status).AS(clique, cliqueId)
      .AS(state, state);
  Layout<FabricV3, nvmlGpuFabricInfoV_t>(twins).version(nvmlGpuFabricInfo_v3).AS(cluster_uuid, clusterUuid)
      .AS(status, status).AS(clique, cliqueId).AS(state, state).AS(health_mask, healthMask)
      .AS(health_summary, healthSummary);
  Layout<DriverBranch, nvmlSystemDriverBranchInfo_t>(twins).version(nvmlSystemDriverBranchInfo_v1).AS(name, branch);
  Layout<Hostname, nvmlHostname_v1_t>(twins).AS(name, value);
  Layout<RawSample, nvmlSample_t>(twins).AS(microseconds, timeStamp).AS(bits, sampleValue);
  Layout<Event, nvmlEventData_t>(twins).AS(device, device).AS(type, eventType).AS(data, eventData)
      .AS(gpu_instance, gpuInstanceId).AS(compute_instance, computeInstanceId);
  Layout<GpmSupport, nvmlGpmSupport_t>(twins).version(NVML_GPM_SUPPORT_VERSION).AS(is_supported, isSupportedDevice);
  Layout<GpmMetric, nvmlGpmMetric_t>(twins).AS(id, metricId).AS(status, nvmlReturn).AS(value, value)
      .AS(names, metricInfo);
  Layout<GpmRequest, nvmlGpmMetricsGet_t>(twins).version(NVML_GPM_METRICS_GET_VERSION).AS(count, numMetrics)
      .AS(earlier, sample1).AS(later, sample2).AS(metrics, metrics);
  Layout<cuda::Uuid, CUuuid>{twins};
  // clang-format on
  return twins;
}

// Sizes through each level of pointer. What a handle points at has none.
template <class T>
std::string shape() {
  if constexpr (std::is_pointer_v<T>) {
    return shape<std::remove_pointer_t<T>>() + "*";
  } else if constexpr (std::is_void_v<T> || !requires { sizeof(T); }) {
    return "opaque";
  } else {
    return (std::is_floating_point_v<T> ? "real" : "") + std::to_string(sizeof(T));
  }
}

template <class Ours, class Theirs>
bool is_compared(const Twins& twins) {
  using Struct = std::remove_pointer_t<Ours>;
  if constexpr (std::is_class_v<Struct> && requires { sizeof(Struct); }) {
    return twins.contains({typeid(Struct), typeid(std::remove_pointer_t<Theirs>)});
  }
  return true;
}

void expect_function(const char* name, const std::string& ours, const std::string& theirs, bool structs_are_compared,
                     const char* library) {
  EXPECT_EQ(ours, theirs) << name;
  EXPECT_TRUE(structs_are_compared) << name << " takes a struct that compare_structs lacks";
  EXPECT_NE(Library::load(library).symbol(name), nullptr) << "the stand-in driver lacks " << name;
}

template <class... Ours, class Status, class... Theirs>
void compare(const Twins& twins, const char* library, Function<Ours...> function, Status (* /*vendor*/)(Theirs...)) {
  static_assert(sizeof(Status) == sizeof(int) && sizeof...(Ours) == sizeof...(Theirs));
  expect_function(function.name, join({shape<Ours>()...}, " "), join({shape<Theirs>()...}, " "),
                  (is_compared<Ours, Theirs>(twins) && ...), library);
}

// A header may define an old name as a newer one, whose parameters are not those of the symbol that we bind.
#define QUOTED(text) #text
#define COMPARE(library, ours, theirs)       \
  EXPECT_STREQ((ours).name, QUOTED(theirs)); \
  compare(twins, library, ours, static_cast<decltype(&(theirs))>(nullptr));

TEST(Abi, FunctionsAndStructsAreTheVendors) {
  play("include h100");
  const Twins twins = compare_structs();
#define NVML_FUNCTION(name, ...) COMPARE(nvml_file, nvml::name, nvml##name)
#include "nvidia/nvml_functions.def"
#undef NVML_FUNCTION
#define CUDA_FUNCTION(name, ...) COMPARE(cuda_file, cuda::name, cu##name)
#include "nvidia/cuda_functions.def"
#undef CUDA_FUNCTION
}

#define SAME(ours, theirs) static_assert(static_cast<u64>(ours) == static_cast<u64>(theirs))
SAME(success, NVML_SUCCESS);
SAME(invalid_argument, NVML_ERROR_INVALID_ARGUMENT);
SAME(not_supported, NVML_ERROR_NOT_SUPPORTED);
SAME(no_permission, NVML_ERROR_NO_PERMISSION);
SAME(not_found, NVML_ERROR_NOT_FOUND);
SAME(insufficient_size, NVML_ERROR_INSUFFICIENT_SIZE);
SAME(driver_not_loaded, NVML_ERROR_DRIVER_NOT_LOADED);
SAME(timeout, NVML_ERROR_TIMEOUT);
SAME(function_not_found, NVML_ERROR_FUNCTION_NOT_FOUND);
SAME(corrupted_inforom, NVML_ERROR_CORRUPTED_INFOROM);
SAME(gpu_is_lost, NVML_ERROR_GPU_IS_LOST);
SAME(reset_required, NVML_ERROR_RESET_REQUIRED);
SAME(blocked_by_system, NVML_ERROR_OPERATING_SYSTEM);
SAME(library_mismatch, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
SAME(no_data, NVML_ERROR_NO_DATA);
SAME(struct_version_mismatch, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
SAME(deprecated, NVML_ERROR_DEPRECATED);
SAME(not_ready, NVML_ERROR_NOT_READY);

SAME(graphics_clock, NVML_CLOCK_GRAPHICS);
SAME(sm_clock, NVML_CLOCK_SM);
SAME(memory_clock, NVML_CLOCK_MEM);
SAME(video_clock, NVML_CLOCK_VIDEO);
SAME(shutdown_threshold, NVML_TEMPERATURE_THRESHOLD_SHUTDOWN);
SAME(slowdown_threshold, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN);
SAME(gpu_scope, NVML_POWER_SCOPE_GPU);
SAME(module_scope, NVML_POWER_SCOPE_MODULE);
SAME(link_to_gpu, NVML_NVLINK_DEVICE_TYPE_GPU);
SAME(link_to_npu, NVML_NVLINK_DEVICE_TYPE_IBMNPU);
SAME(link_to_switch, NVML_NVLINK_DEVICE_TYPE_SWITCH);
SAME(p2p_read, NVML_P2P_CAPS_INDEX_READ);
SAME(p2p_write, NVML_P2P_CAPS_INDEX_WRITE);
SAME(corrected, NVML_MEMORY_ERROR_TYPE_CORRECTED);
SAME(uncorrected, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
SAME(since_loading, NVML_VOLATILE_ECC);
SAME(lifetime, NVML_AGGREGATE_ECC);
SAME(l1_cache, NVML_MEMORY_LOCATION_L1_CACHE);
SAME(l2_cache, NVML_MEMORY_LOCATION_L2_CACHE);
SAME(dram, NVML_MEMORY_LOCATION_DRAM);
SAME(register_file, NVML_MEMORY_LOCATION_REGISTER_FILE);
SAME(texture_memory, NVML_MEMORY_LOCATION_TEXTURE_MEMORY);
SAME(cbu, NVML_MEMORY_LOCATION_CBU);
SAME(sram, NVML_MEMORY_LOCATION_SRAM);
SAME(unknown_amount, NVML_VALUE_NOT_AVAILABLE);
static_assert(most_nvlinks >= NVML_NVLINK_MAX_LINKS);

SAME(as_double, NVML_VALUE_TYPE_DOUBLE);
SAME(as_u32, NVML_VALUE_TYPE_UNSIGNED_INT);
SAME(as_ulong, NVML_VALUE_TYPE_UNSIGNED_LONG);
SAME(as_u64, NVML_VALUE_TYPE_UNSIGNED_LONG_LONG);
SAME(as_i64, NVML_VALUE_TYPE_SIGNED_LONG_LONG);
SAME(as_i32, NVML_VALUE_TYPE_SIGNED_INT);
SAME(as_u16, NVML_VALUE_TYPE_UNSIGNED_SHORT);

SAME(retired_single_bit, NVML_FI_DEV_RETIRED_SBE);
SAME(retired_double_bit, NVML_FI_DEV_RETIRED_DBE);
SAME(power_cap_time, NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_POWER_CAP);
SAME(sync_boost_time, NVML_FI_DEV_CLOCKS_EVENT_REASON_SYNC_BOOST);
SAME(memory_temperature, NVML_FI_DEV_MEMORY_TEMP);
SAME(nvlink_count, NVML_FI_DEV_NVLINK_LINK_COUNT);
SAME(nvlink_tx_kibibytes, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX);
SAME(nvlink_rx_kibibytes, NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX);
SAME(nvswitch_link_count, NVML_FI_DEV_NVSWITCH_CONNECTED_LINK_COUNT);
SAME(power_average, NVML_FI_DEV_POWER_AVERAGE);
SAME(power_instant, NVML_FI_DEV_POWER_INSTANT);
SAME(power_min_limit, NVML_FI_DEV_POWER_MIN_LIMIT);
SAME(power_max_limit, NVML_FI_DEV_POWER_MAX_LIMIT);
SAME(power_default_limit, NVML_FI_DEV_POWER_DEFAULT_LIMIT);
SAME(power_current_limit, NVML_FI_DEV_POWER_CURRENT_LIMIT);
SAME(power_requested_limit, NVML_FI_DEV_POWER_REQUESTED_LIMIT);
SAME(override_not_set, NVML_POWER_SMOOTHING_ADMIN_OVERRIDE_NOT_SET);
SAME(base_scope, NVML_POWER_SCOPE_GPU_BASE);
SAME(edpp_multiplier, NVML_FI_DEV_EDPP_MULTIPLIER);
SAME(first_smoothing_field, NVML_FI_PWR_SMOOTHING_ENABLED);
SAME(last_smoothing_field, NVML_FI_PWR_SMOOTHING_ADMIN_OVERRIDE_RAMP_DOWN_HYST_VAL);
SAME(first_delayed_smoothing_field, NVML_FI_PWR_SMOOTHING_PRIMARY_POWER_FLOOR);
SAME(smoothing_by_charge, NVML_FI_PWR_SMOOTHING_SOC_POWER_SMOOTHING_ENABLED);
SAME(recovery_action, NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
SAME(thermal_cap_time, NVML_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN);
SAME(thermal_slowdown_time, NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN);
SAME(power_brake_time, NVML_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN);
SAME(inactive_correctable_rows, NVML_FI_DEV_REMAPPED_ROWS_COR_INACTIVE);
SAME(inactive_uncorrectable_rows, NVML_FI_DEV_REMAPPED_ROWS_UNC_INACTIVE);

SAME(pending_bank_remapping, NVML_FI_DEV_PENDING_BANK_REMAPPING);
SAME(slowdown_margin, NVML_FI_DEV_TEMPERATURE_SLOWDOWN_TLIMIT);
SAME(all_nvlink_data_crc_errors, NVML_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL);
SAME(nvlink5_receive_errors, NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS);
SAME(nvlink5_integrity_errors, NVML_FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS);
SAME(FabricV3::version_2, nvmlGpuFabricInfo_v2);
static_assert(offsetof(FabricV3, health_mask) == offsetof(nvmlGpuFabricInfo_v2_t, healthMask));
SAME(pcie_tx_bytes, NVML_FI_DEV_PCIE_COUNT_TX_BYTES);
SAME(pcie_rx_bytes, NVML_FI_DEV_PCIE_COUNT_RX_BYTES);
SAME(total_power_samples, NVML_TOTAL_POWER_SAMPLES);
SAME(xid_event, nvmlEventTypeXidCriticalError);
SAME(gpm_graphics, NVML_GPM_METRIC_GRAPHICS_UTIL);
SAME(gpm_sm, NVML_GPM_METRIC_SM_UTIL);
SAME(gpm_occupancy, NVML_GPM_METRIC_SM_OCCUPANCY);
SAME(gpm_tensor, NVML_GPM_METRIC_ANY_TENSOR_UTIL);
SAME(gpm_memory, NVML_GPM_METRIC_DRAM_BW_UTIL);
SAME(gpm_fp64, NVML_GPM_METRIC_FP64_UTIL);
SAME(gpm_fp32, NVML_GPM_METRIC_FP32_UTIL);
SAME(gpm_fp16, NVML_GPM_METRIC_FP16_UTIL);
SAME(gpm_pcie_tx, NVML_GPM_METRIC_PCIE_TX_PER_SEC);
SAME(gpm_pcie_rx, NVML_GPM_METRIC_PCIE_RX_PER_SEC);
SAME(gpm_nvlink_rx, NVML_GPM_METRIC_NVLINK_TOTAL_RX_PER_SEC);
SAME(gpm_nvlink_tx, NVML_GPM_METRIC_NVLINK_TOTAL_TX_PER_SEC);

SAME(throttle::idle, nvmlClocksEventReasonGpuIdle);
SAME(throttle::clock_setting, nvmlClocksEventReasonApplicationsClocksSetting);
SAME(throttle::power_cap, nvmlClocksEventReasonSwPowerCap);
SAME(throttle::hardware_slowdown, nvmlClocksThrottleReasonHwSlowdown);
SAME(throttle::sync_boost, nvmlClocksEventReasonSyncBoost);
SAME(throttle::thermal_cap, nvmlClocksEventReasonSwThermalSlowdown);
SAME(throttle::thermal_slowdown, nvmlClocksThrottleReasonHwThermalSlowdown);
SAME(throttle::power_brake, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
SAME(throttle::display_setting, nvmlClocksEventReasonDisplayClockSetting);

SAME(cuda::success, CUDA_SUCCESS);
SAME(cuda::invalid_value, CUDA_ERROR_INVALID_VALUE);
SAME(cuda::stub_library, CUDA_ERROR_STUB_LIBRARY);
SAME(cuda::no_device, CUDA_ERROR_NO_DEVICE);
SAME(cuda::invalid_device, CUDA_ERROR_INVALID_DEVICE);
SAME(cuda::invalid_handle, CUDA_ERROR_INVALID_HANDLE);
SAME(cuda::not_ready, CUDA_ERROR_NOT_READY);
SAME(cuda::capture_implicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
SAME(cuda::relaxed_capture_mode, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(cuda::not_capturing, CU_STREAM_CAPTURE_STATUS_NONE);
SAME(cuda::non_blocking_stream, CU_STREAM_NON_BLOCKING);
SAME(cuda::not_permitted, CUDA_ERROR_NOT_PERMITTED);
SAME(cuda::not_supported, CUDA_ERROR_NOT_SUPPORTED);
SAME(cuda::system_not_ready, CUDA_ERROR_SYSTEM_NOT_READY);
SAME(cuda::driver_mismatch, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
SAME(cuda::compatibility_not_supported, CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE);
SAME(cuda::unknown_error, CUDA_ERROR_UNKNOWN);

std::map<std::string, std::int64_t> attributes_in_header() {
  constexpr std::string_view prefix = "CU_DEVICE_ATTRIBUTE_";
  const std::string header = contents_of(VENDOR_HEADERS "/cuda.h");
  std::map<std::string, std::int64_t> ids;
  for (const std::string_view line : split(header, '\n')) {
    const auto sides = split(trim(line.substr(0, line.find(','))), '=');
    if (sides.size() != 2 || !sides[0].starts_with(prefix)) continue;
    ids["cuda." + lower(trim(sides[0].substr(prefix.size())))] = parse_integer(trim(sides[1])).value_or(0);
  }
  return ids;
}

TEST(Abi, EveryCudaAttributeIsAFieldWithItsNameAndId) {
  const auto ids = attributes_in_header();
  ASSERT_GE(ids.size(), CU_DEVICE_ATTRIBUTE_MAX - 1);
  for (const auto& [name, id] : ids) {
    const Field* field = find_field(Scope::gpu, name);
    ASSERT_NE(field, nullptr) << name;
    EXPECT_EQ(field->cuda_attribute, id) << name;
  }
  for (const Field& field : field_table) {
    EXPECT_EQ(field.cuda_attribute != 0, ids.contains(std::string(field.name))) << field.name;
  }
}

}  // namespace gpufacts::abi_test

#pragma GCC diagnostic pop
