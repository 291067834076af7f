#include "analysis/kernel_rules.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

using enum KernelClass;
using enum KernelTrait;

// The least shares of all the time from which a kind of kernel is worth a finding.
constexpr double least_slow_products = 0.1;
constexpr double least_double_products = 0.25;
/// Well-tuned eager transformers spend up to about a fifth in elementwise kernels.
constexpr double least_unfused = 0.28;
constexpr double least_softmax = 0.04;
constexpr double least_unfused_optimizer = 0.12;
constexpr double least_layout = 0.05;
constexpr double least_exposed = 0.1;
/// One operation alone has nothing to be fused with.
constexpr std::size_t least_operations_to_fuse = 2;
/// From here the GPU is well used.
constexpr double least_fast_products = 0.55;
/// Products of a few rows wait for memory, whatever their kernels are called.
constexpr double least_tensor_activity = 0.35;

constexpr std::size_t most_named_kernels = 5;
/// A kernel with less of its group's time than this is not named.
constexpr double least_named_share = 0.03;

bool is_product(const KernelKind& kind) { return kind.kernel_class == matmul || kind.kernel_class == convolution; }

/// Some of a GPU's kernels.
struct Kernels {
  /// Of all the time, not only of the kernels'.
  double share = 0;
  std::vector<std::string> names{};  ///< Of the largest.

  template <class Belongs>
  Kernels(const GpuProfile& profile, Belongs belongs) {
    double seconds = 0;
    for (const KernelUse& use : profile.kernels) {
      if (belongs(use.kind)) seconds += use.seconds;
    }
    share = seconds * profile.share_of_a_kernel_second;
    for (const KernelUse& use : profile.kernels) {
      const bool is_large = names.empty() || use.seconds >= least_named_share * seconds;
      if (belongs(use.kind) && is_large && names.size() < most_named_kernels) names.push_back(use.kind.name);
    }
  }

  static Kernels with(const GpuProfile& profile, KernelTrait trait) {
    return {profile, [&](const KernelKind& kind) { return kind.trait == trait; }};
  }
  static Kernels unfused(const GpuProfile& profile, KernelClass wanted) {
    return {profile,
            [&](const KernelKind& kind) { return kind.kernel_class == wanted && kind.trait == single_operation; }};
  }

  /// The evidence reads "TITLE: 30% of the time went to WHAT, such as KERNEL."
  [[nodiscard]] Finding finding(std::string_view id, std::string_view title, std::string_view what,
                                std::string advice) const {
    return {.id = id,
            .weight = share,
            .evidence = formatted("{}: {} of the time went to {}{}.", title, percent_text(share), what,
                                  names.empty() ? "" : ", such as " + names.front()),
            .advice = std::move(advice),
            .kernels = names};
  }
};

double capability_of(const Case& subject) {
  constexpr double ampere = 8;
  return parse_real(subject.work.recording().gpu.text("compute_cap").value_or("")).value_or(ampere);
}

std::optional<Finding> fp32_products(const Case& subject) {
  constexpr double first_with_tensor_cores = 7;
  constexpr double first_with_tf32 = 8;
  const Kernels group = Kernels::with(*subject.traced, fp32_lanes);
  if (group.share < least_slow_products || capability_of(subject) < first_with_tensor_cores) return {};
  constexpr ByFramework with_tf32{
      .pytorch =
          "Run the forward pass under torch.autocast(\"cuda\", torch.bfloat16), or keep FP32 tensors and allow "
          "TF32: torch.set_float32_matmul_precision(\"high\").",
      .jax = "Compute in jnp.bfloat16, or allow TF32: set jax_default_matmul_precision to \"tensorfloat32\".",
      .cupy = "Allow TF32 with CUPY_TF32=1, or compute in float16.",
      .otherwise = "Run them in BF16 or FP16, or allow TF32 (CUBLAS_TF32_TENSOR_OP_MATH)."};
  constexpr ByFramework without_tf32{
      .pytorch = "Run the forward pass under torch.autocast(\"cuda\", torch.float16), with a GradScaler.",
      .otherwise = "Run them in FP16."};
  return group.finding("tensor_unused", "Tensor cores unused", "matrix products in FP32",
                       (capability_of(subject) < first_with_tf32 ? without_tf32 : with_tf32).of(subject));
}

std::optional<Finding> misaligned_products(const Case& subject) {
  const Kernels group = Kernels::with(*subject.traced, misaligned);
  if (group.share < least_slow_products) return {};
  return group.finding("slow_matmul", "Misaligned matrix sizes", "slow fallback kernels",
                       "A matrix dimension is not a multiple of 8. Pad it to a multiple of 8, or better 64. Check the "
                       "vocabulary size, the hidden sizes and the number of classes.");
}

std::optional<Finding> double_products(const Case& subject) {
  const Kernels group = Kernels::with(*subject.traced, fp64);
  if (group.share < least_double_products) return {};
  constexpr ByFramework advice{
      .pytorch =
          "Unless you need that precision, cast to float32 and use torch.autocast. Tensors from NumPy are float64.",
      .otherwise = "Unless you need that precision, compute in float32 with TF32, or in BF16."};
  return group.finding("slow_matmul", "Double precision", "matrix products in FP64", advice.of(subject));
}

std::optional<Finding> unfused_work(const Case& subject) {
  const GpuProfile& profile = *subject.traced;
  const Kernels operations = Kernels::unfused(profile, elementwise);
  const Kernels softmaxes = Kernels::with(profile, softmax);
  const Kernels fused_attention(profile, [](const KernelKind& kind) { return kind.kernel_class == attention; });
  const bool has_products = !Kernels(profile, is_product).names.empty();
  if (softmaxes.share >= least_softmax && has_products && fused_attention.names.empty()) {
    Kernels both = softmaxes;
    both.share += operations.share;
    both.names.insert(both.names.end(), operations.names.begin(), operations.names.end());
    constexpr ByFramework advice{
        .pytorch =
            "If that is attention, use scaled_dot_product_attention (attn_implementation=\"sdpa\" in "
            "Transformers), which never stores the scores. Otherwise torch.compile fuses it.",
        .otherwise = "If that is attention, use a fused kernel such as FlashAttention, which never stores the scores."};
    return both.finding("unfused", "Unfused attention", "softmax and elementwise kernels", advice.of(subject));
  }
  if (operations.share < least_unfused || operations.names.size() < least_operations_to_fuse) return {};
  constexpr ByFramework advice{
      .pytorch =
          "Each is a separate pass over memory. Fuse them with torch.compile, or replace formulas with built-in "
          "functions.",
      .jax = "Each is a separate pass over memory. Fuse them with jax.jit around the whole step.",
      .cupy = "Each is a separate pass over memory. Write the formula as one cupy.fuse function or ElementwiseKernel.",
      .otherwise = "Each is a separate pass over memory. Fuse them into fewer kernels."};
  return operations.finding("unfused", "Unfused operations", "separate elementwise kernels", advice.of(subject));
}

std::optional<Finding> unfused_optimizer(const Case& subject) {
  const Kernels group = Kernels::unfused(*subject.traced, optimizer);
  if (group.share < least_unfused_optimizer || group.names.size() < least_operations_to_fuse) return {};
  // Beside a fused one, these are clipping, scaling or a moving average.
  const Kernels fused(*subject.traced,
                      [](const KernelKind& kind) { return kind.kernel_class == optimizer && kind.trait == none; });
  if (!fused.names.empty()) return {};
  return group.finding("unfused", "Unfused optimiser", "separate passes over the parameters",
                       "Pass fused=True to the optimiser.");
}

std::optional<Finding> layout(const Case& subject) {
  const Kernels conversions(*subject.traced, [](const KernelKind& kind) {
    return kind.trait == channels_first && kind.kernel_class == copy;
  });
  if (conversions.share < least_layout) return {};
  // Normalisation is far slower in that layout too.
  Kernels all = Kernels::with(*subject.traced, channels_first);
  all.names = conversions.names;
  constexpr ByFramework advice{.pytorch = "Move the model and its input to memory_format=torch.channels_last.",
                               .otherwise = "Store tensors in channels-last order (NHWC), which the tensor cores use."};
  return all.finding("layout", "Memory layout", "converting and normalising channels-first tensors",
                     advice.of(subject));
}

std::optional<Finding> copies(const Case& subject) {
  const GpuProfile& profile = *subject.traced;
  if (profile.only_copying < least_exposed) return {};
  const Kernels pageable_copies = Kernels::with(profile, pageable);
  const Kernels pinned_copies = Kernels::with(profile, pinned);
  const bool is_pageable = pageable_copies.share > pinned_copies.share;
  const Kernels& group = is_pageable ? pageable_copies : pinned_copies;
  constexpr ByFramework to_pin{
      .pytorch =
          "Pin the host's tensors (pin_memory=True in a DataLoader) and copy with non_blocking=True, or keep the "
          "data on the GPU.",
      .cupy = "Use pinned arrays (cupyx.empty_pinned), or keep the data on the GPU.",
      .otherwise = "Use pinned memory (cudaHostAlloc) and asynchronous copies, or keep the data on the GPU."};
  const Place& place = profile.place_of_copies;
  return Finding{
      .id = "pcie_bound",
      .weight = profile.only_copying,
      .evidence = formatted("Waiting for copies: for {} of the time the GPU ran no kernel, only a {}{}.",
                            percent_text(profile.only_copying), group.names.empty() ? "copy" : group.names.front(),
                            place.file.empty() ? "" : ", at " + place_text(place)),
      .advice =
          is_pageable
              ? to_pin.of(subject)
              : "Copy on a second stream while kernels run, use a smaller data type, or keep the data on the GPU.",
      .place = place,
      .kernels = group.names};
}

std::optional<Finding> exposed_communication(const Case& subject) {
  const GpuProfile& profile = *subject.traced;
  if (profile.only_communicating < least_exposed) return {};
  Kernels group(profile, [](const KernelKind& kind) { return kind.kernel_class == communication; });
  group.share = profile.only_communicating;
  return group.finding(
      "communication", "Communication", "GPU-to-GPU exchanges that no computation overlapped",
      "Send less, with a smaller data type or gradient accumulation, and overlap it with computation. This "
      "time includes waiting for the slowest rank; `gpufacts topo` shows the links.");
}

}  // namespace

std::vector<Finding> findings_of_kernels(const Case& subject) {
  return findings_by({fp32_products, misaligned_products, double_products, unfused_work, unfused_optimizer, layout,
                      copies, exposed_communication},
                     subject);
}

std::optional<Finding> verdict_of_kernels(const Case& subject) {
  const Kernels fast(*subject.traced, [](const KernelKind& kind) {
    return (is_product(kind) || kind.kernel_class == attention) && kind.trait == none;
  });
  const std::optional<double> tensor = subject.work.share("activity.tensor");
  if (fast.share < least_fast_products || !tensor || *tensor < least_tensor_activity) return {};
  return Finding{
      .id = "tensor_bound",
      .rank = Finding::Rank::verdict,
      .weight = fast.share,
      .evidence = formatted(
          "Tensor-bound: matrix products and attention took {} of the time, and the tensor cores were {} active.",
          percent_text(fast.share), percent_text(*tensor)),
      .advice = "The GPU is well used. Only lower precision or less arithmetic would make it much faster.",
      .kernels = fast.names};
}

void name_kernels(Finding& finding, const GpuProfile& profile) {
  if (finding.id != "few_sms" && finding.id != "memory_bound" && finding.id != "low_tensor_use") return;
  const KernelUse& largest = profile.kernels.front();
  finding.kernels = Kernels(profile, [](const KernelKind&) { return true; }).names;
  const std::string grid =
      finding.id == "few_sms" && largest.blocks > 0 ? formatted(", in grids of {:.0f} blocks", largest.blocks) : "";
  finding.evidence += formatted(" The largest kernel is {}, with {} of all kernel time{}.", largest.kind.name,
                                percent_text(largest.share), grid);
}

}  // namespace gpufacts
