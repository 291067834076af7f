#pragma once

#include <array>
#include <cstdint>

// The part of NVML's ABI that we use. tests/unit/abi_test.cpp holds it against NVIDIA's header.
namespace gpufacts::nvml {

using Handle = struct DeviceTag*;
using u64 = unsigned long long;

enum Status : int {
  success = 0,
  uninitialized = 1,
  invalid_argument = 2,
  not_supported = 3,
  no_permission = 4,
  not_found = 6,
  insufficient_size = 7,
  driver_not_loaded = 9,
  timeout = 10,
  function_not_found = 13,
  corrupted_inforom = 14,
  gpu_is_lost = 15,
  reset_required = 16,
  blocked_by_system = 17,
  library_mismatch = 18,
  no_data = 21,
  struct_version_mismatch = 25,
  deprecated = 26,
  not_ready = 27,
};

enum ClockDomain : unsigned { graphics_clock, sm_clock, memory_clock, video_clock };
enum Threshold : unsigned { shutdown_threshold, slowdown_threshold };
enum PowerScope : unsigned { gpu_scope, module_scope, base_scope = 3 };
enum LinkEnd : unsigned { link_to_gpu, link_to_npu, link_to_switch };
enum P2pAccess : unsigned { p2p_read, p2p_write };
enum ErrorKind : unsigned { corrected, uncorrected };
enum ErrorPeriod : unsigned { since_loading, lifetime };
enum MemoryLocation : unsigned { l1_cache, l2_cache, dram, register_file, texture_memory, cbu = 6, sram };

enum FieldId : unsigned {
  retired_single_bit = 29,
  retired_double_bit = 30,
  all_nvlink_flit_crc_errors = 38,
  all_nvlink_data_crc_errors = 45,
  all_nvlink_replays = 52,
  all_nvlink_recoveries = 59,
  power_cap_time = 74,
  sync_boost_time = 76,
  memory_temperature = 82,
  nvlink_count = 91,
  nvlink_tx_kibibytes = 138,
  nvlink_rx_kibibytes = 139,
  nvswitch_link_count = 147,
  nvlink_replays = 161,
  nvlink_recoveries = 162,
  nvlink_crc_errors = 163,
  power_average = 185,
  power_instant = 186,
  power_min_limit = 187,
  power_max_limit = 188,
  power_default_limit = 189,
  power_current_limit = 190,
  power_requested_limit = 192,
  slowdown_margin = 194,
  pcie_tx_bytes = 197,
  pcie_rx_bytes = 198,
  nvlink5_receive_errors = 208,
  nvlink5_integrity_errors = 211,
  nvlink5_recoveries = 215,
  recovery_action = 230,
  first_smoothing_field = 251,
  last_smoothing_field = 268,
  thermal_cap_time = 269,
  thermal_slowdown_time = 270,
  power_brake_time = 271,
  edpp_multiplier = 274,
  first_delayed_smoothing_field = 275,
  smoothing_by_charge = 300,
  inactive_correctable_rows = 301,
  inactive_uncorrectable_rows = 302,
  pending_bank_remapping = 307,
};

inline constexpr unsigned most_nvlinks = 36;
inline constexpr unsigned override_not_set = ~0U;
inline constexpr u64 unknown_amount = ~0ULL;

template <class Struct>
constexpr unsigned version_word(unsigned version) {
  return static_cast<unsigned>(sizeof(Struct)) | version << 24U;
}

struct PciInfo {
  std::array<char, 16> legacy_bus_id;
  unsigned domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> bus_id;
};

struct PciClassInfo {
  unsigned version = version_word<PciClassInfo>(1);
  unsigned domain{}, bus{}, device{}, device_id{}, subsystem_id{}, base_class{}, sub_class{};
  std::array<char, 32> bus_id{};
};

/// `used` includes what the driver reserves.
struct MemoryV1 {
  u64 total, free, used;
};

struct MemoryV2 {
  unsigned version = version_word<MemoryV2>(2);
  u64 total{}, reserved{}, free{}, used{};
};

struct Utilization {
  unsigned gpu, memory;
};

struct ProcessV1 {
  unsigned pid;
  u64 used_memory;
};

struct ProcessV2 {
  unsigned pid;
  u64 used_memory;
  unsigned gpu_instance, compute_instance;
};

struct ProcessSample {
  unsigned pid;
  u64 microseconds;  ///< Of its last work, on the wall clock.
  unsigned sm, memory, encoder, decoder;
};

struct LicensedFeature {
  unsigned code, is_licensed;
  std::array<char, 128> info, product;
  unsigned is_enabled;
  std::array<unsigned, 4> expiry;
};

struct Licenses {
  int is_supported;
  unsigned count;
  std::array<LicensedFeature, 3> features;
};

struct InstanceAttributes {
  unsigned sms, copy_engines, decoders, encoders, jpeg_engines, flow_engines, gpu_slices, compute_slices;
  u64 memory_mib;
};

enum ValueType : unsigned { as_double, as_u32, as_ulong, as_u64, as_i64, as_i32, as_u16 };

struct FieldValue {
  unsigned id, scope;
  long long timestamp, latency;
  ValueType type;
  int status;
  u64 bits;
};

struct Temperature {
  unsigned version = version_word<Temperature>(1);
  unsigned sensor{};
  int celsius{};
};

/// The shape of the thermal margin, the addressing mode and DRAM encryption.
struct VersionedNumber {
  unsigned version = version_word<VersionedNumber>(1);
  int value{};
};

struct PendingRepairs {
  unsigned version = version_word<PendingRepairs>(1);
  unsigned channel{}, tpc{};
};

struct TimeInUse {
  unsigned seconds;
};

struct UnrepairableMemory {
  unsigned is_present;
};

struct SpareRows {
  unsigned max, high, partial, low, none;
};

struct SramErrors {
  unsigned version = version_word<SramErrors>(1);
  u64 lifetime_parity{}, lifetime_secded{}, lifetime_corrected{}, recent_parity{}, recent_secded{}, recent_corrected{};
  u64 in_l2{}, in_sm{}, in_pcie{}, in_mcu{}, elsewhere{};
  unsigned threshold_exceeded{};
};

struct Platform {
  unsigned version = version_word<Platform>(2);
  std::array<unsigned char, 16> guid{};
  std::array<char, 16> chassis_serial{};
  unsigned char slot{}, tray{}, host{}, peer_type{}, module{};
};

struct FabricV1 {
  std::array<unsigned char, 16> cluster_uuid;
  int status;
  unsigned clique;
  unsigned char state;
};

/// Version 2 is the same without the summary.
struct FabricV3 {
  static constexpr unsigned version_2 = 36U | 2U << 24U;

  unsigned version = version_word<FabricV3>(3);
  std::array<unsigned char, 16> cluster_uuid{};
  int status{};
  unsigned clique{};
  unsigned char state{};
  unsigned health_mask{};
  unsigned char health_summary{};
};

struct DriverBranch {
  unsigned version = version_word<DriverBranch>(1);
  std::array<char, 80> name{};
};

struct Hostname {
  std::array<char, 64> name;
};

enum SampleKind : unsigned { total_power_samples };

struct RawSample {
  u64 microseconds;
  u64 bits;
};

using EventSet = struct EventSetTag*;
inline constexpr u64 xid_event = 0x8;

struct Event {
  Handle device;
  u64 type, data;
  unsigned gpu_instance, compute_instance;
};

using GpmSample = struct GpmSampleTag*;

enum GpmMetricId : unsigned {
  gpm_graphics = 1,
  gpm_sm = 2,
  gpm_occupancy = 3,
  gpm_tensor = 5,
  gpm_memory = 10,
  gpm_fp64 = 11,
  gpm_fp32 = 12,
  gpm_fp16 = 13,
  gpm_pcie_tx = 20,
  gpm_pcie_rx = 21,
  gpm_nvlink_rx = 60,
  gpm_nvlink_tx = 61,
};

struct GpmSupport {
  unsigned version = 1;
  unsigned is_supported{};
};

struct GpmMetric {
  GpmMetricId id;
  int status;
  double value;
  std::array<const char*, 3> names;
};

struct GpmRequest {
  unsigned version = 1;
  unsigned count{};
  GpmSample earlier{}, later{};
  std::array<GpmMetric, 477> metrics{};
};

}  // namespace gpufacts::nvml
