#include <set>

#include "analysis/health/rules.hpp"
#include "base/format.hpp"
#include "formats/kernel_log_file.hpp"
#include "formats/snapshot_file.hpp"
#include "unit/support.hpp"

namespace gpufacts::health_test {
using health::Check;
using health::Evidence;
using health::Verdict;
using enum Verdict;

// Fragments of JSON are written with ' for ".
Snapshot machine(const std::vector<std::string>& gpus, const std::string& more = "") {
  std::vector<std::string> rows;
  for (const std::string& gpu : gpus)
    rows.push_back(formatted("{{'index': {}{}{}}}", rows.size(), gpu.empty() ? "" : ",", gpu));
  std::string text = formatted("{{'format': 'gpufacts.snapshot', 'version': 1, 'gpus': [{}]{}{}}}", join(rows, ","),
                               more.empty() ? "" : ",", more);
  std::replace(text.begin(), text.end(), '\'', '"');
  return parse_snapshot(text);
}

Evidence one(const std::string& gpu) { return {machine({gpu})}; }
Evidence host(const std::string& more, const std::vector<std::string>& gpus = {""}) { return {machine(gpus, more)}; }
Evidence with_system(const std::string& fields) { return host("'system': {" + fields + "}"); }
Evidence problem(const std::string& id) {
  return host("'problems': [{'id': '" + id + "', 'message': 'what happened', 'advice': 'what to do'}]", {});
}
Evidence card_held_by(const std::string& module, const std::string& vendor, const std::vector<std::string>& gpus) {
  return host(formatted("'system': {{'count.on_bus': 1}}, 'other_devices': [{{'vendor': '{}', 'kernel_driver': '{}'}}]",
                        vendor, module),
              gpus);
}
Evidence twice(const std::string& first, const std::string& second, double seconds = 0.3) {
  return {machine({first}), machine({second}), seconds};
}
Evidence of_a_model(const std::string& name, const std::string& key, const std::vector<std::string>& values) {
  std::vector<std::string> gpus;
  for (const std::string& value : values) gpus.push_back(formatted("'name': '{}', '{}': {}", name, key, value));
  return {machine(gpus)};
}
Evidence expecting(std::int64_t count, Evidence evidence) {
  evidence.criteria.expected_gpus = count;
  return evidence;
}
Evidence with_log(const std::string& lines, const std::string& more = "") {
  Evidence evidence = host(more, {"'pci.bus_id': '00000000:3B:00.0'"});
  evidence.log = KernelLog{.events = parse_kernel_log(TextStream(lines), {}).events};
  return evidence;
}
Evidence logged(int code, const std::string& address, const std::string& more = "") {
  return with_log(formatted("2026-01-02T03:04:05Z kernel: NVRM: Xid (PCI:{}): {}, text", address, code), more);
}
Evidence in_guest(Evidence evidence) {
  for (Gpu& gpu : evidence.snapshot.gpus) gpu.set("virtualization_mode", "Pass-Through");
  return evidence;
}
/// Each GPU of the model gets the shared fields, and its own value of the key.
Evidence alike(const std::string& name, const std::string& shared, const std::string& key,
               std::vector<std::string> values) {
  for (std::string& value : values) value += ", " + shared;
  return of_a_model(name, key, values);
}

/// What a rule must say of the host or of the first GPU.
struct Case {
  std::string_view id;
  Verdict verdict;
  Evidence evidence;
  std::string_view words{};
};

std::vector<Case> host_cases() {
  const std::string sxid = "nvidia-nvswitch0: SXid (PCI:0000:07:00.0): 12345, ";
  const auto confined_beside = [](const std::string& bus) {
    return "'system': {'host.confined': true}, 'pci_devices': [{'pci.bus_id': '00000000:" + bus + ":00.0'}]";
  };
  const auto sold_as = [](const std::string& model, const std::string& name, const std::string& more = "") {
    Evidence evidence = one(formatted("'name': '{}'{}", name, more));
    evidence.criteria.expected_model = model;
    return evidence;
  };
  const std::string failed_start = "NVRM: GPU 0000:5e:00.0: RmInitAdapter failed! (0x62:0x65:1)";
  return {
      {"gpu_model", pass, sold_as("h100", "NVIDIA H100 PCIe")},
      {"gpu_model", pass, sold_as("H100 SXM5 80 GB", "NVIDIA H100 80GB HBM3")},
      {"gpu_model", pass, sold_as("A100 80GB", "NVIDIA A100-SXM4-80GB")},
      {"gpu_model", pass, sold_as("H200 141GB", "NVIDIA H200", ", 'memory.total': 150754820096")},
      {"gpu_model", fail, sold_as("H100 SXM", "NVIDIA H100 PCIe"), "GPU 0: NVIDIA H100 PCIe"},
      {"gpu_model", fail, sold_as("A100 80GB", "NVIDIA A100-SXM4-40GB", ", 'memory.total': 42949672960")},
      {"gpu_model", fail, sold_as("A10", "NVIDIA A100-SXM4-40GB")},
      {"gpu_model", fail, sold_as("RTX 4090", "NVIDIA GeForce RTX 4090 Laptop GPU")},
      {"gpu_model", fail, sold_as("A40", "NVIDIA A40-8Q", ", 'virtualization_mode': 'VGPU'")},
      {"gpu_model", warn, sold_as("RTX 3060", "NVIDIA GeForce RTX 3060 ..."), "shortened"},
      {"driver.log", pass, with_log("NVRM: API mismatch: the client has the version 535.1, but")},
      {"driver.log", warn, with_log("NVRM: _kgspRpcRecvPoll: GSP RM heartbeat timed out")},
      {"driver.log", fail, with_log("NVRM: a: uvm encountered global fatal error 0x60, requiring os reboot")},
      {"xid.other", warn, with_log(failed_start, confined_beside("5E")), "could not start"},
      {"xid.other", warn, with_log(failed_start, "'system': {'host.confined': true}"), "could not start"},
      {"driver", pass, with_system("'driver_version': '580.1'"), "580.1"},
      {"driver", fail, problem("nvml_missing")},
      {"driver", fail, problem("nvml_stub")},
      {"driver", fail, problem("driver_not_loaded")},
      {"driver", fail, problem("driver_mismatch")},
      {"driver", fail, problem("nvml_failed")},
      {"driver", fail, problem("driver_hung")},
      {"kernel_module", pass, card_held_by("i915", "Intel", {""})},
      {"kernel_module", fail, card_held_by("none", "NVIDIA", {""}), "has no driver"},
      {"kernel_module", fail, card_held_by("nouveau", "NVIDIA", {""}), "nouveau is bound to"},
      {"kernel_module", fail, card_held_by("vfio-pci", "NVIDIA", {})},
      {"kernel_module", warn, card_held_by("vfio-pci", "NVIDIA", {""})},
      {"device_nodes", pass, one("'uuid': 'GPU-1'")},
      {"device_nodes", warn, one("'state': 'denied'")},
      {"device_nodes", fail, problem("devices_unreachable")},
      {"cuda", pass, one("'cuda.index': 0")},
      {"cuda", fail, problem("cuda_missing")},
      {"cuda", fail, problem("cuda_stub")},
      {"cuda", fail, problem("cuda_failed")},
      {"cuda", fail, problem("cuda_hides_all")},
      {"cuda.runtime", pass, with_system("'cuda_version': '12.10', 'cuda_runtime_version': '12.9'")},
      {"cuda.runtime", warn, with_system("'cuda_version': '12.2', 'cuda_runtime_version': '12.8'"), "newer"},
      {"gpu_count", pass, expecting(8, with_system("'count': 8, 'count.on_bus': 8"))},
      {"gpu_count", fail, expecting(8, with_system("'count': 7")), "8 were expected"},
      {"gpu_count", fail, with_system("'count': 7, 'count.on_bus': 8"), "8 are on the PCI bus"},
      {"gpu_count", skip, with_system("'count': 1, 'count.on_bus': 8, 'host.confined': true"), "--expect-gpus"},
      {"xid.other", pass, logged(79, "0000:3b:00.0")},
      {"xid.other", fail, logged(79, "0000:5e:00.0"), "5E:00"},
      {"xid.other", skip, logged(79, "0000:5e:00.0", "'system': {'host.confined': true}")},
      {"xid.other", pass, logged(79, "0000:5e:00.0", confined_beside("5E"))},
      {"xid.other", fail, logged(79, "0000:5e:00.0", confined_beside("6E"))},
      {"xid.other", fail, with_log("NVRM: RmInitAdapter failed! (0x26:0x65:1)")},
      {"nvswitch", pass, with_log(sxid + "Non-fatal, Link 3\n" + sxid + "Severity 1 Engine"), "SXid 12345"},
      {"nvswitch", warn, with_log(sxid + "SOE HALT")},
      {"nvswitch", fail, with_log(sxid + "Fatal, Link 3"), "07:00"},
      {"nvswitch", skip, with_system("'count.nvswitches': 4")},
  };
}

std::vector<Case> memory_cases() {
  const std::string pages = "'retired_pages.single_bit_ecc.count': 60, 'retired_pages.double_bit.count': ";
  const std::string corrected = "'ecc.errors.corrected.volatile.total': ";
  const std::string ecc_off = "'ecc.mode.current': false, ";
  return {
      {"ecc.corrected", pass, twice(corrected + "2000000", corrected + "2000050")},
      {"ecc.corrected", warn, twice(corrected + "10", corrected + "5000"), "4990 more"},
      {"ecc.corrected", warn, one(corrected + "2000000000")},
      {"ecc.mode", warn, one(ecc_off + "'ecc.mode.default': true"), "ships with it on"},
      {"ecc.mode", warn, one(ecc_off + "'name': 'NVIDIA A100-SXM4-40GB'")},
      {"ecc.mode", pass, one(ecc_off + "'name': 'NVIDIA A100-SXM4-40GB', 'ecc.mode.default': false")},
      {"ecc.mode", pass, one(ecc_off + "'name': 'NVIDIA RTX A6000'")},
      {"ecc.mode", pass, one(ecc_off + "'ecc.mode.default': true, 'virtualization_mode': 'VGPU'")},
      {"remapped_rows", fail, one("'remapped_rows.uncorrectable': 512"), "limit is 512"},
      {"ecc.errors", pass,
       one("'ecc.errors.uncorrected.volatile.total': 0, 'ecc.errors.corrected.volatile.total': 9,"
           "'ecc.errors.uncorrected.aggregate.total': 3")},
      {"ecc.errors", fail, one("'ecc.errors.uncorrected.volatile.total': 1")},
      {"ecc.errors", fail, one("'ecc.errors.uncorrected.volatile.sram': 1")},
      {"ecc.errors", fail, one("'ecc.errors.uncorrected.aggregate.sram.thresholdExceeded': true")},
      {"ecc.errors", skip, one("'ecc.errors.uncorrected.volatile.total': 0, 'ecc.mode.current': false"), "off"},
      {"ecc.mode", pass, one("'ecc.mode.current': false, 'ecc.mode.pending': false")},
      {"ecc.mode", warn, one("'ecc.mode.current': true, 'ecc.mode.pending': false")},
      {"remapped_rows", pass,
       one("'remapped_rows.failure': false, 'remapped_rows.pending': false, 'remapped_rows.correctable': 1,"
           "'remapped_rows.uncorrectable': 2"),
       "rows remapped earlier: 3"},
      {"remapped_rows", skip, one("'remapped_rows.failure': false")},
      {"remapped_rows", warn, one("'remapped_rows.pending': true")},
      {"remapped_rows", fail, one("'remapped_rows.failure': true")},
      {"retired_pages", pass, one(pages + "2")},
      {"retired_pages", fail, one(pages + "3"), "63"},
      {"retired_pages", warn, one("'retired_pages.pending': true")},
      {"repair", pass, one("'ecc.unrepairable_memory': false")},
      {"repair", fail, one("'ecc.unrepairable_memory': true, 'ecc.tpc_repair_pending': true")},
      {"repair", warn, one("'ecc.channel_repair_pending': true"), "channel"},
      {"repair", warn, one("'ecc.tpc_repair_pending': true"), "TPC"},
      {"repair", warn, one("'remapped_banks.pending': true"), "bank"},
      {"inforom", pass, one("'inforom.checksum_validation': 'valid'")},
      {"inforom", warn, one("'inforom.checksum_validation': 'invalid'")},
      {"recovery_action", pass, one("'gpu_recovery_action': 'None'")},
      {"recovery_action", fail, one("'gpu_recovery_action': 'Drain P2P'"), "Drain P2P"},
  };
}

std::vector<Case> link_cases() {
  const std::string narrow = "'pcie.link.width.current': 8, 'pcie.link.width.max': 16";
  const std::string slow = "'pcie.link.gen.current': 1, 'pcie.link.gen.max': 4";
  // Gen5 x16 may replay 30 times in a minute.
  const auto replays = [](int more, double seconds) {
    return twice("'pcie.link.gen.max': 5, 'pcie.link.width.max': 16, 'pcie.replays': 1000",
                 formatted("'pcie.replays': {}", 1000 + more), seconds);
  };
  const std::string ready = "'fabric.state': 'Completed', 'fabric.status': 'Success'";
  const auto lanes = [](const std::string& name, const std::vector<std::string>& each) {
    return alike(name, "'pcie.link.width.max': 16", "pcie.link.width.current", each);
  };
  const auto switched = [&](const std::string& name, const std::vector<std::string>& each) {
    return alike(name, ready + ", 'nvlink.links': 18", "nvlink.active", each);
  };
  const auto crc = [](int count) { return formatted("'nvlink.errors': {0}, 'nvlink.errors.crc': {0}", count); };
  const std::string all_down = "'name': 'A100-SXM4-80GB', 'nvlink.links': 12, 'nvlink.active': 0";
  return {
      {"pcie.width", pass, in_guest(lanes("L40S", {"8", "8"})), "x8 of x16"},
      {"pcie.width", pass, lanes("NVIDIA T4G", {"8"})},
      {"pcie.width", warn, lanes("L40S", {"8", "8"})},
      {"pcie.width", warn, in_guest(lanes("L4", {"8", "16"})), "its model has x16"},
      {"pcie.width", warn, in_guest(lanes("L4", {"4"}))},
      {"pcie.width", warn, in_guest(lanes("NVIDIA H100 80GB HBM3", {"8"}))},
      {"pcie.width", skip, one("'pcie.link.width.current': 1, 'pcie.link.width.max': 16, 'c2c.mode': true")},
      {"nvlink.links", fail, switched("H100", {"16", "16"}), "16 of its 18"},
      {"nvlink.links", fail, switched("H100", {"0"})},
      {"nvlink.links", skip, in_guest(switched("H100", {"0"}))},
      {"nvlink.links", fail, in_guest(switched("H100", {"0", "0"}))},
      {"nvlink.links", pass, switched("H800", {"8", "8"})},
      {"nvlink.links", fail, switched("H800", {"7", "8"})},
      {"nvlink.links", fail, switched("H800", {"2", "2"})},
      {"nvlink.links", fail, alike("H100", "'virtualization_mode': 'None'", "nvlink.active", {"0", "0"})},
      {"nvlink.links", fail, host("'system': {'count.nvswitches': 6}", {all_down})},
      {"nvlink.links", skip, host("'system': {'count.nvswitches': 6}", {all_down + ", 'mig.mode.current': true"})},
      {"nvlink.links", pass,
       alike("Tesla V100-SXM2-16GB", "'compute_cap': '7.0'", "nvlink.active", {"4", "4", "5", "5"})},
      {"nvlink.links", pass, alike("H100 NVL", "'nvlink.links': 18", "nvlink.active", {"12", "12"})},
      {"nvlink.links", skip, of_a_model("A800 40GB Active", "nvlink.active", {"0", "8", "8"})},
      {"nvlink.errors", pass, twice(crc(5), crc(34))},
      {"nvlink.errors", warn, twice(crc(5), crc(36))},
      {"fabric", pass, one(ready + ", 'fabric.health.partition_assigned': 'True', 'fabric.health.bandwidth': 'Full'")},
      {"fabric", warn, one(ready + ", 'fabric.health.bandwidth': 'Degraded'"), "Degraded"},
      {"fabric", fail, one(ready + ", 'fabric.health.summary': 'Unhealthy'")},
      {"fabric", fail, one(ready + ", 'fabric.health.incorrect_configuration': 'No Partition'"), "No Partition"},
      {"pcie.width", pass, one("'pcie.link.width.current': 8, 'pcie.link.width.max': 8")},
      {"pcie.width", warn, one(narrow), "x8 of x16"},
      {"pcie.width", skip, one(narrow + ", 'name': 'RTX 4070 Laptop GPU'")},
      {"pcie.width", warn, one(narrow + ", 'name': 'RTX 4070 Laptop GPU', 'utilization.gpu': 99")},
      {"pcie.generation", pass, one("'pcie.link.gen.current': 3, 'pcie.link.gen.max': 3, 'pcie.link.gen.gpumax': 5"),
       "slot is slower"},
      {"pcie.generation", skip, one(slow + ", 'utilization.gpu': 0")},
      {"pcie.generation", warn, one(slow + ", 'utilization.gpu': 99"), "Gen1"},
      {"pcie.replays", pass, replays(30, 0.3)},
      {"pcie.replays", warn, replays(31, 0.3)},
      {"pcie.replays", pass, replays(300, 600)},
      {"nvlink.links", pass, of_a_model("H100", "nvlink.active", {"18", "17"})},
      {"nvlink.links", fail, of_a_model("H100", "nvlink.active", {"17", "18"}), "17"},
      {"nvlink.links", fail, of_a_model("H100", "nvlink.active", {"0", "18"})},
      {"nvlink.links", skip, of_a_model("A100 80GB PCIe", "nvlink.active", {"0", "12", "12"})},
      {"nvlink.errors", pass, twice("'nvlink.errors': 5", "'nvlink.errors': 5")},
      {"nvlink.errors", warn, twice("'nvlink.errors': 5", "'nvlink.errors': 6")},
      {"fabric", pass, one(ready)},
      {"fabric", warn, one(ready + ", 'fabric.health.summary': 'Limited Capacity'")},
      {"fabric", fail, one("'fabric.state': 'In Progress'"), "In Progress"},
      {"fabric", fail, one("'fabric.state': 'Completed', 'fabric.status': 'Timeout'"), "Timeout"},
      {"fabric", skip, one("'fabric.state': 'Completed'")},
  };
}

std::vector<Case> operation_cases() {
  const auto reasons = [](int mask) { return formatted("'clocks_event_reasons.active': {}", mask); };
  const auto clocked = [&](int megahertz, int mask, const std::string& more) {
    return one(formatted("'clocks.current.sm': {}e6, 'clocks.default_applications.graphics': 1980e6, {}{}", megahertz,
                         reasons(mask), more));
  };
  const std::string busy_h100 =
      ", 'utilization.gpu': 100, 'pstate': 'P0', 'name': 'H100', 'pci.device_id': '0x233010DE'";
  const auto margin = [](int degrees) {
    return one(
        formatted("'temperature.gpu': 85, 'temperature.gpu.tlimit': {}, 'temperature.slowdown.tlimit': -2", degrees));
  };
  const std::string one_error = "'pstate': 'P0', 'unavailable': {'power.draw': 'driver error'";
  return {
      {"sensors", pass, one(one_error + "}"), "but not power.draw"},
      {"sensors", fail, one(one_error + ", 'temperature.gpu': 'timed out'}"), "temperature.gpu"},
      {"sensors", skip, one("'pstate': 'P0', 'unavailable': {'power.draw': 'timed out', 'fan.speed': 'timed out'}")},
      {"temperature", pass, margin(-1), "1 °C below"},
      {"temperature", warn, margin(-3), "1 °C past"},
      {"siblings", skip, alike("Tesla M60", "'serial': '0321'", "vbios_version", {"'a'", "'b'"})},
      {"siblings", warn, alike("Tesla M60", "'serial': '0'", "vbios_version", {"'a'", "'b'"})},
      {"response", pass, one("'state': 'ok', 'memory.total': 8e10")},
      {"response", skip, one("'state': 'ok', 'name': 'listed by the kernel module'")},
      {"sensors", warn,
       one("'pstate': 'P0', 'temperature.gpu': 40, 'unavailable': {'power.draw': 'driver error', 'fan.speed': 'driver "
           "error'}")},
      {"temperature", warn, one("'temperature.gpu': 98")},
      {"temperature", pass, one("'temperature.gpu': 98, " + reasons(0))},
      {"clocks", pass, clocked(1500, 0x2, "")},
      {"clocks", warn, clocked(900, 0x2, ""), "locked at 900 MHz, of 1980 MHz"},
      {"clocks", warn, clocked(900, 0, busy_h100), "locked"},
      {"clocks", skip, clocked(900, 0x4, busy_h100), "something else"},
      {"clocks", skip, clocked(345, 0x1, ""), "idle"},
      {"clocks", skip, clocked(900, 0, ", 'utilization.gpu': 60, 'pstate': 'P0', 'name': 'GeForce RTX 4090'")},
      {"clocks", warn, clocked(345, 0x1, ", 'clocks.applications.graphics': 9e8"), "set to 900 MHz"},
      {"vgpu.license", pass, one("'virtualization_mode': 'VGPU', 'vgpu.licensed': true")},
      {"vgpu.license", warn, one("'virtualization_mode': 'VGPU', 'vgpu.licensed': false")},
      {"response", fail, one("'state': 'lost'"), "lost"},
      {"response", fail, one("'state': 'hung'"), "hung"},
      {"response", fail, one("'state': 'unreadable'")},
      {"response", fail, twice("'state': 'ok'", "'state': 'lost'")},
      {"response", skip, one("'state': 'suspended'")},
      {"throttling", pass, twice(reasons(0x5), reasons(0x5))},
      {"throttling", pass, twice(reasons(0x88), reasons(0))},
      {"throttling", fail, twice(reasons(0x8), reasons(0x8))},
      {"throttling", fail, twice(reasons(0x80), reasons(0x84))},
      {"throttling", warn, one(reasons(0x8)), "a single reading"},
      {"throttling", warn, twice(reasons(0x20), reasons(0x20))},
      {"temperature", pass, one("'temperature.gpu': 88, 'temperature.slowdown': 89, 'temperature.gpu.tlimit': -1")},
      {"temperature", warn, one("'temperature.gpu': 89, 'temperature.slowdown': 89")},
      {"power_limit", pass, one("'enforced.power.limit': 500, 'power.default_limit': 450")},
      {"power_limit", warn, one("'enforced.power.limit': 500, 'power.default_limit': 700"), "500 W"},
      {"siblings", pass, of_a_model("H100", "vbios_version", {"'a'", "'a'", "'b'"}), "most of"},
      {"siblings", warn, of_a_model("H100", "vbios_version", {"'b'", "'a'", "'a'"}), "VBIOS is b"},
      {"siblings", warn, of_a_model("H100", "enforced.power.limit", {"600", "700"})},
      {"siblings", warn, of_a_model("H100", "ecc.mode.current", {"false", "true"})},
      {"siblings", skip, {machine({"'name': 'A', 'vbios_version': 'a'", "'name': 'B', 'vbios_version': 'b'"})}},
      {"xid", pass, logged(79, "0000:5e:00.0")},
      {"xid", pass, logged(31, "0000:3b:00.0"), "no action"},
      {"xid", fail, logged(79, "0000:3b:00.0"), "Xid 79 (fell off the bus) at 2026-01-02T03:04:05Z"},
  };
}

TEST(Health, EveryRuleFiresWhenItShouldAndOnlyThen) {
  std::set<std::string_view> fired;
  std::set<std::string_view> passed;
  for (const auto cases : {host_cases, memory_cases, link_cases, operation_cases}) {
    for (const Case& test : cases()) {
      const std::vector<Check> checks = judge(test.evidence);
      const auto check = std::find_if(checks.begin(), checks.end(), [&](const Check& c) { return c.id == test.id; });
      ASSERT_NE(check, checks.end()) << test.id;
      SCOPED_TRACE(formatted("{}: {}", test.id, check->evidence));
      EXPECT_EQ(name_of(check->verdict), name_of(test.verdict));
      EXPECT_TRUE(contains(check->evidence, test.words)) << test.words;
      EXPECT_EQ(check->advice.empty(), test.verdict <= pass);
      if (test.verdict != skip) (test.verdict == pass ? passed : fired).insert(test.id);
    }
  }
  for (const Check& check : judge(one("")))
    EXPECT_TRUE(fired.contains(check.id) && passed.contains(check.id)) << check.id << " needs both kinds of case";
}

TEST(Health, WhatWasNotReadNeverPasses) {
  for (const Check& check : judge(one("'state': 'denied'"))) {
    if (check.id != "gpu_count" && check.id != "device_nodes") {
      EXPECT_EQ(name_of(check.verdict), "skip") << check.id;
    }
  }
  EXPECT_EQ(verdict_of(judge(host("", {}))), skip);
}

}  // namespace gpufacts::health_test
