// Copies and exchanges that no kernel overlaps.
#include "analysis/findings/groups.hpp"
#include "analysis/findings/rules.hpp"
#include "base/format.hpp"

namespace gpufacts::findings {
namespace {

/// Sending half as much, as in a type of half the width.
constexpr double gain_of_sending_less = 0.5;
/// The share of a link's rate that a copy from pinned memory reaches.
constexpr double pinned_share_of_link = 0.8;

std::string copy_advice(const Case& subject, const KernelKind& kind) {
  if (kind.name.starts_with("copy to")) {
    return "Reduce the result on the GPU and fetch only what the host needs. If it needs all, copy into pinned memory "
           "without waiting.";
  }
  if (kind.trait == KernelTrait::pinned) {
    return "Keep the data on the GPU, send it in a smaller type and convert it there, or copy the next batch on a "
           "second stream while kernels run.";
  }
  return ByFramework{
      .pytorch =
          "Keep the data on the GPU, or pin the host's tensors (pin_memory=True in a DataLoader) "
          "and copy with non_blocking=True.",
      .jax = "Put the data on the GPU once, with jax.device_put, or send the next batch while this one runs.",
      .cupy = "Keep the data on the GPU, or use pinned arrays (cupyx.empty_pinned).",
      .otherwise = "Keep the data on the GPU, or use pinned memory (cudaHostAlloc) and asynchronous copies."}
      .of(subject);
}

}  // namespace

std::optional<Finding> copies(const Case& subject) {
  const Operators all(subject, [](const OperatorUse& use) {
    return kernel_of(use).trait == KernelTrait::pageable || kernel_of(use).trait == KernelTrait::pinned;
  });
  const double exposed = subject.phase->only_copying;
  if (exposed < least_saving || all.empty()) return {};
  const KernelKind& kind = kernel_of(all.largest());
  const Operators alike(subject, [&](const OperatorUse& use) { return kernel_of(use) == kind; });
  const double bytes = alike.sum([](const OperatorUse& use) { return use.bytes.value_or(0); });
  const double limit = alike.sum([](const OperatorUse& use) { return use.limit_seconds.value_or(0); });
  // Pinning leaves the link's own time. The other fixes leave nothing, so this is the least that they save.
  const bool is_to_pin = kind.trait == KernelTrait::pageable && kind.name.starts_with("copy from");
  const double gain =
      is_to_pin ? std::max(gain_of_sending_less, 1 - limit / pinned_share_of_link / alike.seconds()) : 1;
  const std::optional<double> each_step = subject.in_a_step(bytes);
  return Finding{.id = FindingId::pcie_bound,
                 .saving = gain * exposed,
                 .evidence = formatted(
                     "Waiting for copies: for {} of the time the GPU ran no kernel, only a {}{}, at {}.",
                     percent_text(exposed), kind.name, each_step ? " of " + size_text(*each_step) + " a step" : "",
                     display(bytes / alike.seconds(), Unit::bytes_per_second)),
                 .advice = copy_advice(subject, kind),
                 .place = own_line_of(alike.largest().place),
                 .kernels = {kind.name}};
}

std::optional<Finding> communication(const Case& subject) {
  const Operators group(
      subject, [](const OperatorUse& use) { return kernel_of(use).kernel_class == KernelClass::communication; });
  const double exposed = subject.phase->only_communicating;
  if (exposed < least_saving || group.empty()) return {};
  return Finding{
      .id = FindingId::communication,
      .saving = gain_of_sending_less * exposed,
      .evidence = formatted("Communication: {} of the time went to exchanges between GPUs that no computation "
                            "overlapped, such as {}.",
                            percent_text(exposed), kernel_of(group.largest()).name),
      .advice =
          "Send half as much, with a smaller data type or gradient accumulation, or overlap it with "
          "computation. This time includes waiting for the slowest rank; `gpufacts topo` shows the links.",
      .place = group.largest().place,
      .kernels = {kernel_of(group.largest()).name}};
}

}  // namespace gpufacts::findings
