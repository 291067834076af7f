#pragma once

#include <span>

#include "analysis/health/check.hpp"
#include "analysis/health/evidence.hpp"

// Rules are pure functions of the evidence. One that lacks a reading says skip, never pass.
//
// Some readings have no rule on purpose. Healthy GPUs have lifetime totals of ECC errors, rows that were remapped for
// correctable ones, and some of NVML's other PCIe counts. The total time throttled does not say when that was. No
// source gives a limit for chip-to-chip links or the clock monitor. Error records (CPER) repeat the Xids. NVLink's
// finer counts cost a call for each link. The slowdown comes before the other thresholds of heat. A pending change of
// mode is an administrator's choice.
namespace gpufacts::health {

struct HostRule {
  std::string_view id;
  Ruling (*judge)(const Evidence&);
};

struct GpuRule {
  std::string_view id;
  Ruling (*judge)(const Subject&);
};

std::span<const HostRule> driver_rules();
std::span<const HostRule> host_log_rules();
std::span<const HostRule> rdma_rules();
std::span<const HostRule> node_rules();
std::span<const HostRule> model_rules();
std::span<const HostRule> peer_rules();
std::span<const GpuRule> memory_rules();
std::span<const GpuRule> pcie_rules();
std::span<const GpuRule> nvlink_rules();
std::span<const GpuRule> operation_rules();
std::span<const GpuRule> setting_rules();
std::span<const GpuRule> gpu_log_rules();

// Those that the load test or status applies again, to readings of its own.
Ruling judge_own_log_lines(const Subject& subject);
enum class Load { unknown, ours };
Ruling judge_clocks(const Subject& subject, Load load);
Ruling judge_link_width(const Subject& subject);
Ruling judge_link_generation(const Subject& subject);
Ruling judge_replays(const Subject& subject);
Ruling judge_nvlink_errors(const Subject& subject);
Ruling judge_slowdown(const Subject& subject);
Ruling judge_port_errors(const Evidence& evidence);

/// What the rules read of a GPU without CUDA, and what they read twice.
FieldSet judged_fields();
inline constexpr FieldSet fields_read_twice{"clocks_event_reasons.active", "pcie.replays", "nvlink.errors",
                                            "nvlink.errors.crc", "ecc.errors.corrected.volatile.total"};
/// Those of them that any working GPU gives or refuses, but never fails on.
inline constexpr FieldSet sensor_fields{"temperature.gpu",
                                        "power.draw",
                                        "fan.speed",
                                        "utilization.gpu",
                                        "pstate",
                                        "clocks.current.sm",
                                        "clocks.current.memory",
                                        "clocks_event_reasons.active"};
/// What they read of the machine around the GPUs.
FieldSet judged_node_fields();

/// The first failure among a GPU's rules, but for those of the kernel's log, whose lines may be out of date.
std::optional<std::string> present_failure_of(const Subject& subject);
// What it takes to find one: of the GPU, what of that is slow to read, and of the host.
FieldSet fields_of_failures();
inline constexpr FieldSet slow_fields_of_failures{"nvlink.links", "nvlink.active", "nvlink.to_switches",
                                                  "virtualization_mode"};
FieldSet host_fields_of_failures();
/// Lost, hung or unreadable; not merely asleep or denied to us.
bool has_stopped_answering(const Gpu& gpu);
/// What to do about such a GPU.
std::string advice_for_silence(const Gpu& gpu);

std::vector<std::string_view> passive_check_ids();

// These leave it to the caller to set the ignored checks aside.
std::vector<Check> judge_host(const Evidence& evidence);
std::vector<Check> judge_gpu(const Gpu& gpu, const Evidence& evidence);

std::vector<Check> judge(const Evidence& evidence);
/// Lines of one kind and device that have the same gist get the same verdict and advice.
std::string gist_of(const LogEvent& event);
/// For a log whose machine is not known.
std::vector<Check> judge_log_alone(const KernelLog& log, const Criteria& criteria);

}  // namespace gpufacts::health
