#include "formats/smi_failures.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/pci.hpp"
#include "base/text.hpp"
#include "formats/saved_limits.hpp"
#include "formats/smi_values.hpp"
#include "model/advice.hpp"

namespace gpufacts::smi {
namespace {

constexpr std::size_t longest_message = 200;

std::string_view line_from(std::string_view text, std::size_t start) {
  return trim(split(text.substr(start, longest_message), '\n').front());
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
  return gpu;
}

}  // namespace

std::optional<Problem> driver_problem_in(std::string_view text) {
  if (contains(text, "NVIDIA-SMI has failed")) {
    return Problem::of(ProblemKind::driver_not_loaded, "nvidia-smi could not reach the NVIDIA kernel module.",
                       advice::read_the_driver_log);
  }
  const std::size_t failure = text.find("Failed to initialize NVML");
  if (failure == std::string_view::npos) return std::nullopt;
  const std::string message = formatted("nvidia-smi said: {}.", line_from(text, failure));
  if (!contains(message, "mismatch"))
    return Problem::of(ProblemKind::nvml_failed, message, advice::read_the_driver_log);
  return Problem::of(ProblemKind::driver_mismatch, message, "The driver was upgraded while in use: reboot.");
}

std::vector<Gpu> unreachable_gpus_in(std::string_view text) {
  constexpr std::string_view opening = "Unable to determine the device handle for ";
  std::vector<Gpu> gpus;
  for (std::size_t at = text.find(opening); at != std::string_view::npos && gpus.size() < RowLimits().gpus;
       at = text.find(opening, at + 1)) {
    if (auto gpu = unreachable_gpu(line_from(text, at + opening.size()))) gpus.push_back(std::move(*gpu));
  }
  return gpus;
}

void add_unlisted_gpus(Snapshot& snapshot, std::vector<Gpu> gpus) {
  const auto address_of = [](const Gpu& gpu) { return gpu.text("pci.bus_id").value_or(""); };
  std::vector<Gpu>& listed = snapshot.gpus;
  for (Gpu& gpu : gpus) {
    if (listed.size() == RowLimits().gpus || std::ranges::count(listed, address_of(gpu), address_of) > 0) continue;
    const auto comes_later = [&](const Gpu& other) { return address_of(other) > address_of(gpu); };
    const auto place = std::ranges::find_if(listed, comes_later);
    listed.insert(place, std::move(gpu));
  }
  for (std::size_t index = 0; index < listed.size(); ++index) listed[index].set("index", index);
}

}  // namespace gpufacts::smi
