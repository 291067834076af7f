#include "formats/smi_failures.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "base/pci.hpp"
#include "base/text.hpp"
#include "formats/error_messages.hpp"
#include "formats/saved_limits.hpp"
#include "formats/smi_values.hpp"
#include "model/advice.hpp"

namespace gpufacts::smi {
namespace {

constexpr std::size_t longest_message = 200;

std::string_view line_from(std::string_view text, std::size_t start) {
  return trim(split(text.substr(start, longest_message), '\n').front());
}

/// Where each of the first few ends.
std::vector<std::size_t> ends_of(std::string_view words, std::string_view text) {
  std::vector<std::size_t> ends;
  for (std::size_t at = text.find(words); at != std::string_view::npos && ends.size() < RowLimits().gpus;
       at = text.find(words, at + 1))
    ends.push_back(at + words.size());
  return ends;
}

std::string address_of(const Gpu& gpu) { return gpu.text("pci.bus_id").value_or(""); }

// The warning either names the GPU, or stands among its lines.
void mark_corrupt_inforoms(Snapshot& snapshot, std::string_view text) {
  constexpr std::string_view naming = "at gpu ";
  for (const std::size_t end : ends_of("WARNING: infoROM is corrupted", text)) {
    const std::string_view rest = line_from(text, end);
    const std::size_t heading = std::min(text.rfind("GPU 0000", end), text.size());
    const std::string_view line = rest.starts_with(naming) ? rest : line_from(text, heading);
    const std::optional<PciAddress> address = PciAddress::parse(split(line, ' ').back());
    const auto gpu = std::ranges::find(snapshot.gpus, address ? address->text() : "none", address_of);
    if (gpu != snapshot.gpus.end()) gpu->set("inforom.checksum_validation", "invalid");
  }
}

// By driver, "GPU 0000:3B:00.0: GPU is lost.  Reboot…", "GPU0000:3B:00.0: Unknown Error" or "GPU5: 0000:3B:00.0: …".
std::optional<Gpu> unreachable_gpu(std::string_view words) {
  const std::size_t cause = words.rfind(": ");
  if (cause == std::string_view::npos) return std::nullopt;
  std::string_view place = split(words.substr(0, cause), ' ').back();
  if (place.starts_with("GPU")) place.remove_prefix(3);
  const std::optional<PciAddress> address = PciAddress::parse(place);
  if (!address) return std::nullopt;
  const std::optional<Missing> told = refusal_in(split(words.substr(cause + 2), '.').front());
  const bool is_a_fault = told && (told->reason == Reason::gpu_lost || told->reason == Reason::no_permission);
  const Missing fault = is_a_fault ? *told : Missing{Reason::driver_error};
  Gpu gpu;
  gpu.set("pci.bus_id", address->text());
  gpu.set_fault(fault);
  gpu.fill(Scope::gpu, FieldSet::all_but(live), fault);
  gpu.processes = fault;
  const auto index = words.starts_with("GPU") ? parse_integer(split(words.substr(3), ':').front()) : std::nullopt;
  const bool names_its_index =
      index && words.find(": ") < cause && std::cmp_less(*index, RowLimits().gpus) && *index >= 0;
  gpu.set("index", names_its_index ? Reading<std::int64_t>(*index) : Reason::not_in_file);
  return gpu;
}

}  // namespace

bool has_a_failure(std::string_view text) {
  return std::ranges::any_of(failure_openings, [&](std::string_view opening) { return contains(text, opening); });
}

std::vector<Gpu> unreachable_gpus_in(std::string_view text) {
  std::vector<Gpu> gpus;
  for (const std::size_t end : ends_of(cannot_open_a_gpu, text)) {
    if (auto gpu = unreachable_gpu(line_from(text, end))) gpus.push_back(std::move(*gpu));
  }
  return gpus;
}

void add_unlisted_gpus(Snapshot& snapshot, std::vector<Gpu> gpus) {
  std::vector<Gpu>& listed = snapshot.gpus;
  for (Gpu& gpu : gpus) {
    const std::string address = address_of(gpu);
    const bool is_listed = !address.empty() && std::ranges::count(listed, address, address_of) > 0;
    if (listed.size() == RowLimits().gpus || is_listed) continue;
    const auto comes_later = [&](const Gpu& other) {
      return address.empty() || address_of(other).empty()
                 ? other.integer("index").value_or(0) > gpu.integer("index").value_or(std::ssize(listed))
                 : address_of(other) > address;
    };
    const auto place = std::ranges::find_if(listed, comes_later);
    listed.insert(place, std::move(gpu));
  }
  const auto is_numbered = [](const Gpu& gpu) { return gpu["index"].has_value(); };
  if (std::ranges::all_of(listed, is_numbered) &&
      std::ranges::adjacent_find(listed, std::greater_equal(), &Gpu::index) == listed.end())
    return;
  for (std::size_t index = 0; index < listed.size(); ++index) listed[index].set("index", index);
}

void add_failures(Snapshot& snapshot, std::string_view before, std::string_view from_the_answer_on) {
  const std::vector<Gpu> failed_later = unreachable_gpus_in(from_the_answer_on);
  for (const Gpu& failed : failed_later) {
    const auto listed = std::ranges::find(snapshot.gpus, address_of(failed), address_of);
    if (listed != snapshot.gpus.end()) listed->withdraw_moving_readings(*failed.fault());
  }
  add_unlisted_gpus(snapshot, failed_later);
  add_unlisted_gpus(snapshot, unreachable_gpus_in(before));
  for (const std::string_view text : {before, from_the_answer_on}) mark_corrupt_inforoms(snapshot, text);
  if (const auto problem = driver_problem_in(from_the_answer_on)) snapshot.problems.push_back(*problem);
  if (contains(from_the_answer_on, finds_no_gpu) && !snapshot.gpus.empty()) {
    snapshot.problems.push_back(Problem::of(ProblemKind::nvml_failed, "After this answer, nvidia-smi found no GPU.",
                                            advice::read_the_driver_log));
  }
}

bool has_an_error_message(std::string_view text) { return has_a_failure(text) || program_problem_in(text).has_value(); }

Snapshot snapshot_from_message(std::string_view text) {
  Snapshot snapshot;
  add_failures(snapshot, {}, text);
  if (!snapshot.problems.empty() || !snapshot.gpus.empty()) return snapshot;
  // That nvidia-smi finds no GPU is the cause of whatever CUDA says.
  if (const auto problem = has_a_failure(text) ? std::nullopt : program_problem_in(text)) {
    snapshot.problems.push_back(*problem);
  } else {
    const std::string_view words = contains(text, finds_no_gpu) ? "found no GPU" : "could not open a GPU";
    snapshot.problems.push_back(
        Problem::of(ProblemKind::nvml_failed, formatted("nvidia-smi {}.", words), advice::read_the_driver_log));
  }
  return snapshot;
}

}  // namespace gpufacts::smi
