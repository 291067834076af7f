#include <algorithm>

#include "analysis/health/driver_start.hpp"
#include "analysis/health/rules.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "model/advice.hpp"

namespace gpufacts::health {
namespace {

std::optional<Ruling> failure_among(const Snapshot& snapshot, std::initializer_list<ProblemKind> kinds) {
  for (const ProblemKind kind : kinds) {
    if (const Problem* problem = snapshot.problem(kind)) return fail(problem->message, problem->advice);
  }
  return std::nullopt;
}

Ruling judge_driver(const Evidence& evidence) {
  using enum ProblemKind;
  const Snapshot& snapshot = evidence.snapshot;
  if (snapshot.problem(nvml_missing) != nullptr && !snapshot.gpus.empty())
    return skip("the driver's NVML library is missing, so only CUDA was read");
  if (const auto failure = failure_among(
          snapshot, {nvml_missing, nvml_stub, driver_not_loaded, driver_mismatch, nvml_failed, driver_hung}))
    return *failure;
  if (snapshot.problem(devices_unreachable) != nullptr) return skip("its device nodes cannot be opened");
  const Reading<std::string> version = snapshot.system.text("driver_version");
  // Where no GPU has answered, as in a bug report without nvidia-smi, only the log can tell.
  if (evidence.log && evidence.log->is_saved && std::ranges::none_of(snapshot.gpus, has_answered)) {
    const bool has_loaded = version || !snapshot.gpus.empty();
    Ruling ruling = has_loaded ? judge_driver_use(*evidence.log) : judge_driver_start(*evidence.log);
    if (ruling.applies) return ruling;
  }
  return version ? pass("driver " + *version) : skip(version.missing());
}

Ruling judge_device_nodes(const Evidence& evidence) {
  const Snapshot& snapshot = evidence.snapshot;
  if (const auto failure = failure_among(snapshot, {ProblemKind::devices_unreachable})) return *failure;
  for (const Gpu& gpu : snapshot.gpus) {
    if (gpu.text("state") != std::string("denied")) continue;
    return warn(formatted("access to GPU {} is denied", gpu.index()),
                "If you should have access, check the permissions of /dev/nvidia* and the job's allocation.");
  }
  const bool any_answered =
      std::any_of(snapshot.gpus.begin(), snapshot.gpus.end(), [](const Gpu& gpu) { return gpu["uuid"].has_value(); });
  return any_answered ? pass("the driver's devices can be opened") : skip("no GPU was opened");
}

Ruling judge_kernel_modules(const Evidence& evidence) {
  const Snapshot& snapshot = evidence.snapshot;
  const Reading<std::int64_t> held = snapshot.system.integer("count.on_bus");
  std::vector<Ruling> rulings{held.value_or(0) > 0 ? pass(formatted("the nvidia module is bound to {}",
                                                                    counted(static_cast<std::size_t>(*held), "card")))
                              : held               ? skip("the nvidia module is bound to no PCI card")
                                                   : skip(held.missing())};
  for (const OtherDevice& device : snapshot.other_devices) {
    const std::string module = device.text("kernel_driver").value_or("nvidia");
    if (device.text("vendor") != std::string("NVIDIA") || module == "nvidia") continue;
    const std::string card =
        formatted("{} at {}", device.text("name").value_or("a card"), device.text("pci.bus_id").value_or("?"));
    if (module == "none") {
      rulings.push_back(
          fail(card + " has no driver",
               "Install or load a driver that supports it; `sudo dmesg` shows why a driver rejected it."));
    } else if (contains(module, "vfio") && !snapshot.gpus.empty()) {
      rulings.push_back(warn(formatted("{} is bound to {}", module, card),
                             "Unless it is meant for a virtual machine, bind it to nvidia."));
    } else {
      rulings.push_back(fail(formatted("{} is bound to {}", module, card),
                             formatted("Keep {} from taking the card, and reboot.", module)));
    }
  }
  return gravest(rulings);
}

Ruling judge_cuda(const Evidence& evidence) {
  using enum ProblemKind;
  const Snapshot& snapshot = evidence.snapshot;
  if (const auto failure = failure_among(snapshot, {cuda_missing, cuda_stub, cuda_failed, cuda_hides_all}))
    return *failure;
  std::size_t visible = 0;
  for (const Gpu& gpu : snapshot.gpus) {
    visible += gpu["cuda.index"] ? 1U : 0U;
    for (const Gpu& instance : gpu.mig) visible += instance["cuda.index"] ? 1U : 0U;
  }
  if (visible > 0) return pass(formatted("CUDA starts and sees {}", counted(visible, "device")));
  return snapshot.gpus.empty() ? skip("there is no GPU to start CUDA on")
                               : skip(snapshot.gpus.front()["cuda.index"].missing());
}

std::array<std::int64_t, 2> version_numbers(const std::string& version) {
  const auto parts = split(version, '.');
  return {parse_integer(parts[0]).value_or(0), parts.size() > 1 ? parse_integer(parts[1]).value_or(0) : 0};
}

Ruling judge_runtime(const Evidence& evidence) {
  const Reading<std::string> runtime = evidence.snapshot.system.text("cuda_runtime_version");
  const Reading<std::string> driver = evidence.snapshot.system.text("cuda_version");
  if (!runtime || !driver) return skip((runtime ? driver : runtime).missing());
  if (version_numbers(*runtime) <= version_numbers(*driver))
    return pass(formatted("runtime {} on a driver for CUDA {}", *runtime, *driver));
  const bool is_minor = version_numbers(*runtime)[0] == version_numbers(*driver)[0];
  return warn(formatted("the CUDA runtime {} is newer than the driver's {}", *runtime, *driver),
              is_minor
                  ? "Programs built with it run, unless they need their PTX compiled. Upgrade the driver to be safe."
                  : "Programs built with it will not start. Upgrade the driver, or use an older toolkit.");
}

Ruling judge_count(const Evidence& evidence) {
  const System& system = evidence.snapshot.system;
  const Reading<std::int64_t> reported = system.integer("count");
  const std::int64_t count = reported.value_or(std::ssize(evidence.snapshot.gpus));
  const std::string found = "the driver reports " + counted(static_cast<std::size_t>(count), "GPU");
  const std::optional<std::int64_t> expected = evidence.criteria.expected_gpus;
  if (count < expected.value_or(0))
    return fail(formatted("{}, but {} were expected", found, *expected), advice::look_for_the_card);
  if (evidence.gpus_in_file && *evidence.gpus_in_file < expected.value_or(0)) {
    return fail(formatted("the file describes {}, but {} were expected",
                          counted(static_cast<std::size_t>(*evidence.gpus_in_file), "GPU"), *expected),
                "Save the file again with all GPUs in it.");
  }
  if (!reported && count == 0) return skip(reported.missing());
  if (evidence.gpus_in_file == 0 && count > 0)
    return warn(found + ", but the file describes none", "Save it again, with every GPU.");
  if (const std::int64_t on_bus = system.integer("count.on_bus").value_or(0); count < on_bus) {
    const std::string evidence_text = formatted("{}, but {} are on the PCI bus", found, on_bus);
    if (!system.is_on("host.confined") || count == 0) return fail(evidence_text, advice::look_for_the_card);
    if (!expected) return skip(evidence_text + "; a container or a job may hide the rest, so pass --expect-gpus");
  }
  if (evidence.gpus_in_file.value_or(count) < count)
    return skip(formatted("{}, but the file describes only {}", found, *evidence.gpus_in_file));
  return count > 0 ? pass(found) : warn(found, advice::look_for_the_card);
}

}  // namespace

std::span<const HostRule> driver_rules() {
  static constexpr auto rules = std::to_array<HostRule>({
      {"driver", judge_driver},
      {"kernel_module", judge_kernel_modules},
      {"device_nodes", judge_device_nodes},
      {"cuda", judge_cuda},
      {"cuda.runtime", judge_runtime},
      {"gpu_count", judge_count},
  });
  return rules;
}

}  // namespace gpufacts::health
