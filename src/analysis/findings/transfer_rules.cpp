// Copies that no kernel overlaps.
#include "analysis/findings/groups.hpp"
#include "analysis/findings/rules.hpp"
#include "analysis/places.hpp"
#include "base/format.hpp"

namespace gpufacts::findings {
namespace {

/// Sending half as much, as in a type of half the width.
constexpr double gain_of_sending_less = 0.5;
/// The share of a link's rate that a copy from pinned memory reaches.
constexpr double pinned_share_of_link = 0.8;
/// In bytes a second. A host that is slower than this does more than move the data.
constexpr double least_rate_of_staging = 1e9;

/// All of the kind that takes longest.
Operators largest_copies(const Case& subject) {
  const Operators all(subject, [](const OperatorUse& use) { return kernel_of(use).crosses_pcie(); });
  return {subject, [&](const OperatorUse& use) { return !all.empty() && kernel_of(use) == kernel_of(all.largest()); }};
}

double bytes_of(const Operators& group) {
  return group.sum([](const OperatorUse& use) { return use.bytes.value_or(0); });
}

bool launches_at(const Case& subject, const SourceLine& line) {
  return !Operators(subject, [&](const OperatorUse& use) {
            return use.place.file == line.file && use.place.line == line.line;
          }).empty();
}

/// The idle time in which the host gets a copy ready: at the copy's line, or in JAX, whose copies have none, inside
/// JAX.
const IdleUse* staging_of(const Case& subject, const OperatorUse& copy, double bytes) {
  const IdleUse* idle = Waiting(subject, IdleCause::host_work).largest;
  if (idle == nullptr || bytes < least_rate_of_staging * idle->seconds) return nullptr;
  const Place line = place_of(subject.process->stacks, idle->stack);
  const bool is_at_the_copy = line == copy.place;
  const bool is_in_jax = subject.framework() == Framework::jax && !idle->place.inside.starts_with("numpy.") &&
                         (idle->place.inside.starts_with("jax.") || launches_at(subject, idle->place));
  return is_at_the_copy || is_in_jax ? idle : nullptr;
}

/// The share of the time at that line, and at the others that make such a copy.
double staging_share(const Case& subject, const Operators& copies, const IdleUse* staging) {
  if (staging == nullptr) return 0;
  double share = 0;
  for (const IdleUse& idle : subject.phase->idle) {
    const Place line = place_of(subject.process->stacks, idle.stack);
    const bool is_at_a_copy = std::ranges::count(copies.all(), line, &OperatorUse::place) > 0;
    if (&idle == staging || (idle.cause == IdleCause::host_work && is_at_a_copy)) share += idle.share;
  }
  return share;
}

std::string copy_advice(const Case& subject, const KernelKind& kind, bool is_staged) {
  if (kind.transfer == Transfer::to_host) {
    return "Reduce the result on the GPU and fetch only what the host needs. If it needs all, copy into pinned memory "
           "without waiting.";
  }
  if (kind.trait == KernelTrait::pinned && !is_staged) {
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

bool stages_copies(const Case& subject) {
  const Operators alike = largest_copies(subject);
  return !alike.empty() && staging_of(subject, alike.largest(), bytes_of(alike)) != nullptr;
}

std::optional<Finding> copies(const Case& subject) {
  const Operators alike = largest_copies(subject);
  if (alike.empty()) return {};
  const KernelKind& kind = kernel_of(alike.largest());
  const double bytes = bytes_of(alike);
  const double limit = alike.sum([](const OperatorUse& use) { return use.limit_seconds.value_or(0); });
  const IdleUse* staging = staging_of(subject, alike.largest(), bytes);
  const double staged = staging_share(subject, alike, staging);
  const double exposed = subject.phase->only_copying + staged;
  if (exposed < least_saving) return {};
  // Pinning leaves the link's own time. The other fixes leave nothing, so this is the least that they save.
  const double seconds = alike.seconds() + (staging != nullptr ? staged * staging->seconds / staging->share : 0);
  const bool is_to_pin = kind.trait == KernelTrait::pageable && kind.transfer == Transfer::to_device;
  const double gain = is_to_pin ? std::max(gain_of_sending_less, 1 - limit / pinned_share_of_link / seconds) : 1;
  const std::optional<double> each_step = subject.in_a_step(bytes);
  // The framework first moves the data into pinned memory of its own.
  const bool is_restaged =
      staging != nullptr && kind.trait == KernelTrait::pinned && kind.transfer == Transfer::to_device;
  const std::string name = is_restaged ? "copy from ordinary memory" : kind.name;
  return Finding{
      .id = FindingId::pcie_bound,
      .saving = gain * exposed,
      .evidence = formatted("Waiting for copies: for {} of the time the GPU ran no kernel, only a {}{}, at {}.",
                            percent_text(exposed), name, each_step ? " of " + size_text(*each_step) + " a step" : "",
                            display(bytes / seconds, Unit::bytes_per_second)),
      .advice = copy_advice(subject, kind, staging != nullptr),
      .place = staging != nullptr ? staging->place : own_line_of(alike.largest().place),
      .kernels = {kind.name}};
}

}  // namespace gpufacts::findings
