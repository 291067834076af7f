#include <algorithm>

#include "analysis/health/driver_start.hpp"
#include "analysis/health/evidence.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "collect/read_host.hpp"
#include "formats/bug_report_file.hpp"
#include "formats/lspci_text.hpp"
#include "formats/saved_limits.hpp"
#include "formats/smi_failures.hpp"
#include "formats/smi_nvlinks.hpp"
#include "formats/smi_text.hpp"
#include "formats/smi_values.hpp"
#include "model/advice.hpp"

namespace gpufacts {
namespace {

// The kernel module lists its GPUs even where nvidia-smi cannot. What it does not know is question marks.
std::vector<Gpu> gpus_of_the_module(const std::vector<std::string>& sections) {
  std::vector<Gpu> gpus;
  for (const std::string& section : sections) {
    Gpu gpu;
    for (const auto& [key, label] : {std::pair{GpuKey("name"), "Model:"},
                                     {GpuKey("uuid"), "GPU UUID:"},
                                     {GpuKey("vbios_version"), "Video BIOS:"},
                                     {GpuKey("pci.bus_id"), "Bus Location:"}}) {
      const std::string_view text = labelled(section, label);
      if (!contains(text, "?")) gpu.put(key, smi::value_in(text, key));
    }
    const bool is_excluded = labelled(section, "GPU Excluded:") == "Yes";
    if (gpu["pci.bus_id"] && !is_excluded && gpus.size() < RowLimits().gpus) gpus.push_back(std::move(gpu));
  }
  return gpus;
}

// Where the module's list is missing, as in safe mode.
std::vector<Gpu> gpus_bound_to_the_module(const PciListing& bus) {
  std::vector<Gpu> gpus;
  for (const auto& [address, card] : bus.cards) {
    if (card.kernel_driver == "nvidia") gpus.emplace_back().set("pci.bus_id", address.text());
  }
  return gpus;
}

void read_system(System& system, const ReportSections& sections) {
  const std::vector<std::string_view> uname = split(labelled(sections.head, "uname:"), ' ');
  if (uname.size() > 2) {
    system.set("host.name", uname[1]);
    system.set("host.kernel", uname[2]);
  }
  // "NVIDIA UNIX x86_64 Kernel Module  535.261.03  Sat Jun…"
  for (const std::string& section : sections.module) {
    for (const std::string_view word : split(labelled(section, "NVRM version:"), ' ')) {
      if (contains(word, ".") && parse_integer(split(word, '.')[0])) system.offer("driver_version", word);
    }
  }
}

/// One section has all of nvidia-smi's answers, each below a line such as "/usr/bin/nvidia-smi nvlink --status".
std::optional<std::string_view> answer_to(std::string_view section, std::initializer_list<std::string_view> options) {
  const char* start = nullptr;
  for (const std::string_view raw : split(section, '\n')) {
    std::string_view line = trim(raw);
    if (!take_word(line).ends_with("/nvidia-smi") && !trim(raw).starts_with("nvidia-smi ")) continue;
    if (start != nullptr) return std::string_view(start, raw.data());
    if (std::ranges::count(options, trim(line)) > 0) start = raw.data() + raw.size();
  }
  return start != nullptr ? std::optional(std::string_view(start, section.data() + section.size())) : std::nullopt;
}

Snapshot snapshot_from_smi(std::string_view answer, const std::vector<Gpu>& on_bus) {
  const bool has_answered = contains(answer, smi::gpu_count_label);
  Snapshot snapshot = has_answered ? smi::snapshot_from_text(answer) : Snapshot();
  smi::add_failures(snapshot, {}, answer);
  if (contains(answer, smi::cannot_open_a_gpu)) {
    // Older drivers stop at the first GPU that fails.
    smi::add_unlisted_gpus(snapshot, on_bus);
    for (Gpu& gpu : snapshot.gpus) {
      const auto named = std::ranges::find(on_bus, gpu["pci.bus_id"], [](const Gpu& one) { return one["pci.bus_id"]; });
      if (named != on_bus.end()) gpu.keep_lasting_readings_of(*named);
    }
  } else if (contains(answer, smi::finds_no_gpu)) {
    snapshot.system.offer("count", 0);
  } else if (!has_answered && snapshot.problems.empty()) {
    snapshot.problems.push_back(Problem::of(ProblemKind::nvml_failed, "nvidia-smi gave no answer for the bug report.",
                                            "It may have hung: look for Xid lines in the report."));
  }
  return snapshot;
}

// Without a driver, a laptop switches its card off, and it then looks the same.
void add_cards_off_the_bus(Snapshot& snapshot, const PciListing& bus) {
  for (const auto& [address, card] : bus.cards) {
    const bool should_work = card.kernel_driver.empty() ? snapshot.problems.empty() : card.kernel_driver == "nvidia";
    if (!card.is_off_the_bus || !should_work) continue;
    Gpu lost;
    lost.set("pci.bus_id", address.text());
    smi::add_unlisted_gpus(snapshot, {lost});
    for (Gpu& gpu : snapshot.gpus) {
      if (pci_address_of(gpu) == address && !health::has_answered(gpu))
        gpu.withdraw_moving_readings({Reason::gpu_lost});
    }
  }
}

void add_the_bus(Snapshot& snapshot, const PciListing& bus) {
  std::vector<sysfs::Card> cards;
  for (const auto& [address, card] : bus.cards) {
    if (card.tells_its_driver) cards.push_back(card);
  }
  snapshot.other_devices = describe_other_cards(cards, snapshot.gpus, !snapshot.gpus.empty());
  for (OtherDevice& device : snapshot.other_devices) {
    const PciListing::Card& card = bus.cards.at(*pci_address_of(device));
    if (!card.name.empty()) device.set("name", card.name);
    if (card.device_id == 0) device.set("pci.device_id", Reason::not_in_file);
  }
  for (Gpu& gpu : snapshot.gpus) {
    const auto card = bus.cards.find(pci_address_of(gpu).value_or(PciAddress()));
    if (card == bus.cards.end()) continue;
    if (card->second.device_id != 0) gpu.offer("pci.device_id", card->second.id_text());
    if (!card->second.name.empty()) gpu.offer("name", card->second.name);
  }
  if (!bus.cards.empty()) snapshot.system.set("count.nvswitches", bus.switches);
}

// As on a live machine.
void explain_a_missing_module(Problem& problem, const PciListing& bus, const Reading<KernelLog>& log) {
  if (!problem.is(ProblemKind::driver_not_loaded)) return;
  for (const auto& [address, card] : bus.cards) {
    if (!card.kernel_driver.empty() && card.kernel_driver != "nvidia")
      problem.advice = advice::free_the_card_from(card.kernel_driver);
  }
  problem = health::explained(problem, log);
}

}  // namespace

Snapshot snapshot_in(const BugReport& report) {
  const ReportSections& sections = report.sections;
  const PciListing bus = listing_from_lspci(sections.lspci);
  std::vector<Gpu> on_bus = gpus_of_the_module(sections.module);
  if (on_bus.empty()) on_bus = gpus_bound_to_the_module(bus);

  const std::optional<std::string_view> answer = answer_to(sections.smi, {"--query", "-q"});
  Snapshot snapshot = answer ? snapshot_from_smi(*answer, on_bus) : Snapshot();
  read_system(snapshot.system, sections);
  if (!on_bus.empty()) snapshot.system.set("count.on_bus", on_bus.size());
  if (!answer) smi::add_unlisted_gpus(snapshot, on_bus);
  if (!answer && on_bus.empty() && !snapshot.system["driver_version"]) {
    const Problem not_loaded = Problem::of(ProblemKind::driver_not_loaded, "The NVIDIA kernel module was not loaded.",
                                           advice::load_the_module);
    // Otherwise the module's sections may only be missing.
    const bool log_tells_why = sections.is_whole && health::explained(not_loaded, report.log) != not_loaded;
    if (sections.skips_smi || log_tells_why) snapshot.problems.push_back(not_loaded);
  }
  add_cards_off_the_bus(snapshot, bus);
  smi::add_link_states(snapshot, answer_to(sections.smi, {"nvlink --status"}).value_or(""));
  smi::add_link_errors(snapshot, answer_to(sections.smi, {"nvlink --errorcounters"}).value_or(""));
  add_the_bus(snapshot, bus);
  for (Problem& problem : snapshot.problems) explain_a_missing_module(problem, bus, report.log);
  if (!answer && !report.log && snapshot.gpus.empty() && snapshot.problems.empty() && snapshot.other_devices.empty()) {
    throw Error(ErrorCode::bad_input,
                formatted("this bug report {} the GPUs or the kernel's log. Make it again with "
                          "`sudo nvidia-bug-report.sh`, and if that hangs, add --safe-mode",
                          sections.is_whole ? "has nothing on" : "is cut off before it tells of"));
  }
  return snapshot;
}

}  // namespace gpufacts
