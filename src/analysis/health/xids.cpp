#include "analysis/health/xids.hpp"

#include <array>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/advice.hpp"

namespace gpufacts::health {
namespace {

struct XidKind {
  int first;
  int last;
  Verdict verdict;
  std::string_view meaning;
  std::string_view action;
};

constexpr std::string_view reset_it = "Stop its work and reset the GPU (nvidia-smi -r), or reboot.";
constexpr std::string_view restart_the_program = "Restart the application.";
constexpr std::string_view inspect_links = "Reset the GPU, and have its NVLinks inspected if it happens again.";

// Verdicts follow NVIDIA's Xid catalogue.
constexpr auto xid_kinds = std::to_array<XidKind>({
    {13, 13, Verdict::pass, "engine exception", ""},
    {31, 31, Verdict::pass, "page fault", ""},
    {43, 43, Verdict::pass, "channel stopped", ""},
    {45, 45, Verdict::pass, "clean-up after an application", ""},
    {32, 32, Verdict::warn, "corrupt command stream", restart_the_program},
    {48, 48, Verdict::fail, "double-bit ECC error", reset_it},
    {171, 171, Verdict::fail, "uncorrectable DRAM error", reset_it},
    {172, 172, Verdict::fail, "uncorrectable SRAM error", reset_it},
    {62, 62, Verdict::fail, "microcontroller halted", reset_it},
    {109, 109, Verdict::fail, "context switch timed out", reset_it},
    {119, 119, Verdict::fail, "GSP timed out", reset_it},
    {120, 120, Verdict::fail, "GSP error", reset_it},
    {143, 143, Verdict::fail, "initialisation failed", reset_it},
    {63, 63, Verdict::warn, "row remap recorded", "Reset the GPU when convenient."},
    {64, 64, Verdict::fail, "row remap failed", advice::take_out_of_service},
    {74, 74, Verdict::fail, "NVLink error", inspect_links},
    {144, 150, Verdict::fail, "NVLink error", inspect_links},
    {79, 79, Verdict::fail, "fell off the bus", "Reboot, and contact the vendor."},
    {92, 92, Verdict::warn, "many single-bit errors", "Watch the GPU's ECC counts and remapped rows."},
    {94, 94, Verdict::warn, "contained memory error", restart_the_program},
    {95, 95, Verdict::fail, "uncontained memory error", reset_it},
    {140, 140, Verdict::fail, "unrecovered memory error", reset_it},
    {154, 154, Verdict::fail, "recovery action changed",
     "Do what it names; gpu_recovery_action holds the current one."},
});

XidKind kind_of(int code) {
  for (const XidKind& kind : xid_kinds) {
    if (code >= kind.first && code <= kind.last) return kind;
  }
  return {code, code, Verdict::warn, "a code that gpufacts does not know", "Look it up in NVIDIA's Xid catalogue."};
}

}  // namespace

std::string_view meaning_of_xid(int code) { return kind_of(code).meaning; }

Ruling judge_xid(int code, std::string_view when, std::string_view detail) {
  const XidKind kind = kind_of(code);
  Ruling ruling{kind.verdict, formatted("Xid {} ({}) {}", code, kind.meaning, when), std::string(kind.action)};
  if (kind.verdict == Verdict::pass) ruling.evidence += ", as a rule the application's fault";
  if (kind.first == 144 && contains(lower(detail), "nonfatal")) ruling.verdict = Verdict::warn;
  if (const std::size_t change = detail.rfind(" to 0x"); code == 154 && change != std::string_view::npos) {
    ruling.evidence += "," + std::string(detail.substr(change));
    if (contains(detail.substr(change), "(None)")) return pass(ruling.evidence);
  }
  return ruling;
}

Ruling judge_xid_events(const Reading<XidCounts>& counts) {
  if (!counts) return skip(counts.missing());
  if (counts->empty()) return pass("no Xid");
  std::vector<Ruling> rulings;
  for (const auto& [code, count] : *counts) rulings.push_back(judge_xid(code, counted(count, "time")));
  return gravest(rulings);
}

}  // namespace gpufacts::health
