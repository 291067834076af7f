#include "analysis/health/xids.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/advice.hpp"

namespace gpufacts::health {
namespace {

constexpr int recovery_action_changed = 154;
constexpr int first_nvlink5_error = 144;
constexpr int last_nvlink5_error = 150;

struct XidKind {
  /// As the kernel lists CPUs: "39-41,85".
  std::string_view codes;
  Verdict verdict;
  std::string_view meaning;
  std::string_view action{};
};

constexpr std::string_view restart_the_program = "Restart the application.";
constexpr std::string_view tell_the_vendor = "If it happens again, send nvidia-bug-report.sh's output to the vendor.";

// Verdicts follow the immediate action in NVIDIA's Xid catalogue: a reset or a reboot fails, and nothing or a restart
// of the application is information. Those that warn are named in docs/health.md.
constexpr auto xid_kinds = std::to_array<XidKind>({
    {"8", Verdict::pass, "a kernel ran too long"},
    {"13", Verdict::pass, "engine exception"},
    {"31", Verdict::pass, "page fault"},
    {"43", Verdict::pass, "channel stopped"},
    {"45", Verdict::pass, "clean-up after an application"},
    {"11,25,44,69", Verdict::pass, "graphics engine error"},
    {"37-38,66-67", Verdict::pass, "context switch error"},
    {"39-41,70-72,75-77,85,126-135", Verdict::pass, "copy engine error"},
    {"68,82-84,86,88-89,96-105,139", Verdict::pass, "video or image engine error"},
    {"60", Verdict::pass, "security engine error"},
    {"80", Verdict::pass, "command checksum mismatch"},
    {"93", Verdict::pass, "InfoROM written too often"},
    {"106-107", Verdict::pass, "test message"},
    {"121", Verdict::pass, "corrected chip-to-chip error"},
    {"137", Verdict::pass, "illegal NVLink access"},
    {"141", Verdict::pass, "fast path error"},
    {"152-153", Verdict::pass, "DLA error"},
    {"157,161", Verdict::pass, "no spare for a repair"},
    {"160", Verdict::pass, "memory marked for repair"},

    {"16,56", Verdict::warn, "display engine error", tell_the_vendor},
    {"61", Verdict::warn, "microcontroller warning", tell_the_vendor},
    {"32", Verdict::warn, "corrupt command stream", restart_the_program},
    {"54", Verdict::warn, "no auxiliary power", "Check the card's power connectors."},
    {"63", Verdict::warn, "row remap recorded", advice::reset_when_idle},
    {"78", Verdict::warn, "a vGPU did not start", "Update the driver and the VBIOS."},
    {"92", Verdict::warn, "many single-bit errors", "Watch the GPU's ECC counts and remapped rows."},
    {"94", Verdict::warn, "contained memory error", restart_the_program},
    {"142", Verdict::warn, "video encoder error", tell_the_vendor},
    {"144-150", Verdict::warn, "NVLink error", "If it happens again, have the GPU's NVLinks inspected."},
    {"154", Verdict::warn, "recovery action changed", "The recovery_action check shows what the driver asks for now."},
    {"159", Verdict::warn, "chip-to-chip transfer error", tell_the_vendor},
    {"162-165", Verdict::warn, "power smoothing notice", tell_the_vendor},
    {"166,170", Verdict::warn, "NVLink encryption error", tell_the_vendor},
    {"167", Verdict::warn, "PCIe timed out", tell_the_vendor},
    {"168", Verdict::warn, "less memory is usable", tell_the_vendor},
    {"169", Verdict::warn, "security engine halted", tell_the_vendor},
    {"173,181", Verdict::warn, "chip-to-chip link failed", tell_the_vendor},
    {"175", Verdict::warn, "memory subsystem error", tell_the_vendor},
    {"176,182", Verdict::warn, "PCIe error", tell_the_vendor},
    {"177", Verdict::warn, "bank remap recorded", advice::reset_when_idle},
    {"178-179", Verdict::warn, "containment of bad data", tell_the_vendor},

    {"46,158", Verdict::fail, "the GPU timed out", advice::reset_the_gpu},
    {"48", Verdict::fail, "double-bit ECC error", advice::reset_the_gpu},
    {"62", Verdict::fail, "microcontroller halted", advice::reset_the_gpu},
    {"64", Verdict::fail, "row remap failed", advice::take_out_of_service},
    {"74", Verdict::fail, "NVLink error", advice::reset_the_gpu},
    {"79", Verdict::fail, "fell off the bus", "Reboot, and contact the vendor."},
    {"95", Verdict::fail, "uncontained memory error", advice::reset_the_gpu},
    {"109", Verdict::fail, "context switch timed out", advice::reset_the_gpu},
    {"110", Verdict::fail, "security fault", advice::reset_the_gpu},
    {"119", Verdict::fail, "GSP timed out", advice::reset_the_gpu},
    {"120", Verdict::fail, "GSP error", advice::reset_the_gpu},
    {"136", Verdict::fail, "NVLink training failed", advice::reset_the_gpu},
    {"140", Verdict::fail, "unrecovered memory error", advice::reset_the_gpu},
    {"143", Verdict::fail, "initialisation failed", advice::reset_the_gpu},
    {"151", Verdict::fail, "key rotation failed", "Restart the virtual machine."},
    {"155", Verdict::fail, "an NVLink went down in use", advice::reset_the_gpu},
    {"156", Verdict::fail, "SMs marked for repair", advice::reset_the_gpu},
    {"171", Verdict::fail, "uncorrectable DRAM error", advice::reset_the_gpu},
    {"172", Verdict::fail, "uncorrectable SRAM error", advice::reset_the_gpu},
});

XidKind kind_of(int code) {
  // Never destroyed, as a thread that was left behind may still ask.
  static const auto& by_code = *new auto([] {
    std::map<int, XidKind> kinds;
    for (const XidKind& kind : xid_kinds) {
      for (const unsigned number : numbers_in_ranges(kind.codes)) kinds.emplace(number, kind);
    }
    return kinds;
  }());
  if (const auto found = by_code.find(code); found != by_code.end()) return found->second;
  return {"", Verdict::warn, "a code that gpufacts does not know", "Look it up in NVIDIA's Xid catalogue."};
}

/// Of "... changed from 0x0 (None) to 0x1 (GPU Reset Required)", the part from "0x1" on.
std::string_view new_action_in(std::string_view detail) {
  const std::size_t change = detail.rfind(" to 0x");
  return change == std::string_view::npos ? "" : detail.substr(change + 4);
}

}  // namespace

std::string_view meaning_of_xid(int code) { return kind_of(code).meaning; }

Ruling judge_xid(int code, std::string_view detail) {
  const XidKind kind = kind_of(code);
  const auto named = [&](std::string_view meaning) { return formatted("Xid {} ({})", code, meaning); };
  // A Link-Fatal line also follows the reset of a sound peer, so the links' state decides on that.
  const bool is_fatal = contains(formatted(" {} ", lower(detail)), " fatal ") && !contains(detail, "Nonfatal");
  if (code >= first_nvlink5_error && code <= last_nvlink5_error && is_fatal)
    return fail(named("fatal NVLink error"), advice::reset_the_gpu);
  if (const std::string_view action = new_action_in(detail); code == recovery_action_changed && !action.empty()) {
    if (tells_of_recovery(code, detail)) return pass(named("no recovery is needed any more"));
    const std::string_view name = split(split(action, '(').back(), ')').front();
    return fail(named(formatted("recovery action: {}", name)), advice_for_recovery(name));
  }
  // A contained error may say that it has still left the GPU in need of a reset.
  if (kind.verdict == Verdict::warn && contains(detail, "RST: Yes"))
    return warn(named(kind.meaning), advice::reset_the_gpu);
  return {kind.verdict, named(kind.meaning), std::string(kind.action)};
}

Ruling judge_xid_events(const Reading<XidCounts>& counts) {
  if (!counts) return skip(counts.missing());
  if (counts->empty()) return pass("no Xid");
  std::vector<Ruling> rulings;
  for (const auto& [code, count] : *counts)
    rulings.emplace_back(judge_xid(code)).evidence += " " + counted(count, "time");
  return gravest(rulings);
}

bool tells_of_recovery(int code, std::string_view detail) {
  return code == recovery_action_changed && parse_integer(split(new_action_in(detail), ' ')[0], 16) == 0;
}

std::optional<int> cause_in(std::string_view detail) {
  constexpr std::string_view words = "caused by previous Xid ";
  constexpr std::size_t most_digits = 4;
  const std::size_t start = detail.find(words);
  if (start == std::string_view::npos) return std::nullopt;
  const std::string_view rest = detail.substr(start + words.size(), most_digits);
  const auto code = parse_integer(rest.substr(0, rest.find_first_not_of("0123456789")));
  return code ? std::optional(static_cast<int>(*code)) : std::nullopt;
}

std::string advice_for_recovery(std::string_view action) {
  const std::string words = lower(action);
  if (contains(words, "reboot")) return "Reboot the machine.";
  if (contains(words, "imex")) return "Restart nvidia-imex on every node of the NVLink domain.";
  if (contains(words, "bus")) return "Reset the GPU's PCIe bus, which a reboot does too.";
  if (contains(words, "p2p")) return "Stop all multi-GPU work, and check again.";
  return std::string(advice::reset_the_gpu);
}

}  // namespace gpufacts::health
