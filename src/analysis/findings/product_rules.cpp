// Matrix products and convolutions that run on slower units than they could.
#include "analysis/findings/groups.hpp"
#include "analysis/findings/rules.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "catalog/operators.hpp"

namespace gpufacts::findings {
namespace {

/// Products of a model's sizes reach about this share of the tensor cores' peak, with the casts that they need.
constexpr double usual_share_of_peak = 0.55;
/// TF32 is a fair choice, so it takes this saving to speak against it.
constexpr double least_saving_over_tf32 = 0.2;
/// So is FP64 in scientific code.
constexpr double least_share_of_double = 0.25;
/// The fast kernels load this many bytes at a time.
constexpr std::int64_t aligned_bytes = 16;
constexpr std::int64_t best_multiple = 64;
/// Misaligned sizes are to blame only for a product below this share of its limit.
constexpr double most_share_when_misaligned = 0.4;
/// Where sizes are unknown: how much faster an aligned product is.
constexpr double gain_of_alignment = 4;

/// The seconds that an operator would save in a narrower type. Without its sizes, it gains as the peaks differ.
double saved_in(const OperatorUse& use, const Gpu& gpu, std::string_view old_type, std::string_view new_type,
                double narrowing) {
  const Reading<double> old_peak = catalog::peak_for(gpu, old_type);
  const Reading<double> new_peak = catalog::peak_for(gpu, new_type);
  if (!old_peak || !new_peak) return use.seconds * (1 - 1 / narrowing);
  const double flops =
      use.flops.value_or(use.seconds * *old_peak * (old_type == "tf32" ? usual_share_of_peak : attainable_share));
  const double by_memory =
      use.bytes.value_or(0) / narrowing / attainable_share / gpu.number("peak.bandwidth").value_or(*new_peak);
  const double by_arithmetic = flops / (usual_share_of_peak * *new_peak);
  // What keeps a small product from its limit stays in any type.
  const double by_size = use.seconds * *old_peak / *new_peak;
  return std::max(0.0,
                  use.seconds - std::max({by_memory, by_arithmetic, by_size, use.count * shortest_kernel_seconds}));
}

std::string rate_text(const OperatorUse& use) {
  if (!use.flops) return "";
  return formatted(" The largest, {}, runs at {}.", operator_text(use),
                   with_prefix(*use.flops / use.seconds, "FLOP/s"));
}

bool has_peak(const Case& subject, std::string_view type) { return catalog::peak_for(subject.gpu(), type).has_value(); }

std::string autocast_advice(const Case& subject) {
  if (!has_peak(subject, "bf16"))
    return "Run this under torch.autocast(\"cuda\", torch.float16), with a GradScaler when training.";
  const Operators narrow(
      subject, [](const OperatorUse& use) { return use.flops && (use.type == "bf16" || use.type == "fp16"); });
  const std::string type = narrow.empty() || narrow.largest().type == "bf16" ? "bfloat16" : "float16";
  return formatted("{}Run this under torch.autocast(\"cuda\", torch.{}), with no cast to float inside.",
                   narrow.empty() ? "" : "Other products already have 16 bits. ", type);
}

/// The first size of a product's matrices that its fast kernels cannot take.
std::optional<std::int64_t> odd_size_of(const OperatorUse& use) {
  const std::int64_t multiple = aligned_bytes / (use.type == "bf16" || use.type == "fp16" ? 2
                                                 : use.type == "tf32"                     ? 4
                                                                                          : aligned_bytes);
  if (kernel_of(use).kernel_class != KernelClass::matmul) return std::nullopt;
  if (use.inputs.size() < 2 || use.inputs.back().sizes.size() < 2 || use.inputs.rbegin()[1].sizes.size() < 2)
    return std::nullopt;
  const std::vector<std::int64_t>& right = use.inputs.back().sizes;
  std::vector<std::int64_t> suspects{right.rbegin()[0], right.rbegin()[1]};
  // The first matrix may have any number of rows, unless it is transposed, which only its kernel tells.
  if (kernel_of(use).trait == KernelTrait::misaligned) suspects.push_back(use.inputs.rbegin()[1].sizes.rbegin()[1]);
  for (const std::int64_t size : suspects) {
    if (size % multiple != 0 && size > multiple) return size;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Finding> fp32_products(const Case& subject) {
  const Operators group(subject, [](const OperatorUse& use) {
    const bool is_attention = kernel_of(use).kernel_class == KernelClass::attention && use.type == "fp32";
    return kernel_of(use).trait == KernelTrait::fp32_lanes || is_attention;
  });
  if (group.empty() || !has_peak(subject, "fp16")) return {};
  const bool is_pytorch = subject.framework() == Framework::pytorch;
  const bool has_tf32 = has_peak(subject, "tf32");
  const std::string_view type = is_pytorch || !has_tf32 ? "fp16" : "tf32";
  const std::string_view allow_tf32 = kernel_of(group.largest()).kernel_class == KernelClass::convolution
                                          ? "torch.backends.cudnn.allow_tf32 = True"
                                          : "torch.set_float32_matmul_precision(\"high\")";
  constexpr ByFramework with_tf32{.jax =
                                      "Allow TF32: set jax_default_matmul_precision and any precision= to "
                                      "\"tensorfloat32\", or compute in jnp.bfloat16.",
                                  .cupy = "Allow TF32 with CUPY_TF32=1, or compute in float16.",
                                  .otherwise = "Allow TF32 (CUBLAS_TF32_TENSOR_OP_MATH), or run them in BF16 or FP16."};
  std::string advice = is_pytorch ? autocast_advice(subject) : has_tf32 ? with_tf32.of(subject) : "Run them in FP16.";
  if (is_pytorch && has_tf32) advice += formatted(" To keep FP32 tensors, {} saves most of that.", allow_tf32);
  auto finding = group.finding(FindingId::tensor_unused, group.sum([&](const OperatorUse& use) {
    return saved_in(use, subject.gpu(), "fp32", type, type == "fp16" ? 2 : 1);
  }),
                               formatted("Tensor cores unused: {} of the time went to products in FP32.{}",
                                         percent_text(group.share()), rate_text(group.largest())),
                               advice);
  if (finding) finding->place = group.own_place();
  return finding;
}

std::optional<Finding> tf32_products(const Case& subject) {
  const Operators products(subject, [](const OperatorUse& use) { return kernel_of(use).trait == KernelTrait::tf32; });
  if (products.empty() || subject.framework() != Framework::pytorch) return {};
  // Under autocast, the activations between convolutions are narrower too.
  const bool has_convolutions = kernel_of(products.largest()).kernel_class == KernelClass::convolution;
  const Operators between(subject, [&](const OperatorUse& use) {
    return has_convolutions && use.type == "fp32" && !use.flops && !use.inputs.empty() &&
           use.inputs.front().sizes.size() >= 4;
  });
  const double saved = products.sum([&](const OperatorUse& use) {
    return saved_in(use, subject.gpu(), "tf32", "bf16", 2);
  }) + between.seconds() / 2 * attainable_share;
  if (subject.saving_of(saved) < least_saving_over_tf32) return {};
  auto finding = products.finding(
      FindingId::slow_matmul, saved,
      formatted("No mixed precision: {} of the time went to products in TF32, which has half the rate of BF16.{}",
                percent_text(products.share()), rate_text(products.largest())),
      autocast_advice(subject));
  if (finding) finding->place = products.own_place();
  return finding;
}

std::optional<Finding> double_precision(const Case& subject) {
  // XLA's fusions show their type only to the sensors.
  const std::optional<double> lanes = subject.work.share("activity.fp64");
  const bool fuses_doubles = subject.framework() == Framework::jax && lanes >= least_share_of_double &&
                             lanes > subject.work.share("activity.fp32");
  const Operators group(subject, [&](const OperatorUse& use) {
    const KernelKind& kind = kernel_of(use);
    if (fuses_doubles && contains(kind.name, "fusion")) return true;
    // Whoever writes a kernel in double precision means to.
    return kind.trait == KernelTrait::fp64 || is_among(use.type, "fp64 complex128") ||
           (kind.is_double && !kind.is_users);
  });
  if (group.share() < least_share_of_double) return {};
  const std::string_view type = has_peak(subject, "tf32") ? "tf32" : "fp32";
  const double saved = group.sum([&](const OperatorUse& use) {
    const double by_memory = std::max(0.0, use.seconds - use.count * shortest_kernel_seconds) / 2;
    return kernel_of(use).is_product() ? saved_in(use, subject.gpu(), "fp64", type, 2) : by_memory;
  });
  constexpr ByFramework advice{
      .pytorch =
          "Unless you need that precision, cast to float32, and use torch.autocast for products. Tensors from NumPy "
          "are float64.",
      .jax = "Unless you need that precision, turn jax_enable_x64 off, or cast these arrays to float32.",
      .cupy =
          "Unless you need that precision, make the arrays float32 or complex64. One array in double precision, such "
          "as one from NumPy, widens all that it touches.",
      .otherwise = "Unless you need that precision, compute in float32, with TF32 for products."};
  // Where the types mix, one operand is the culprit.
  const Operators mixed(subject, [](const OperatorUse& use) {
    return kernel_of(use).is_double && (contains(use.name, "float32") || contains(use.name, "complex64"));
  });
  auto finding = group.finding(FindingId::slow_matmul, saved,
                               formatted("Double precision: {} of the time went to work in FP64, such as {}.",
                                         percent_text(group.share()), operator_text(group.largest())),
                               advice.of(subject));
  if (finding && !mixed.empty()) {
    finding->place = mixed.largest().place;
    finding->evidence += " Here single precision meets double.";
  }
  return finding;
}

std::optional<Finding> misaligned_products(const Case& subject) {
  const Operators group(subject, [](const OperatorUse& use) {
    const bool is_slow = use.limit_seconds && *use.limit_seconds < most_share_when_misaligned * use.seconds;
    return use.limit_seconds ? is_slow && odd_size_of(use) : kernel_of(use).trait == KernelTrait::misaligned;
  });
  if (group.empty()) return {};
  const double saved = group.sum([](const OperatorUse& use) {
    const double aligned = use.limit_seconds ? *use.limit_seconds / attainable_share : use.seconds / gain_of_alignment;
    return std::max(0.0, use.seconds - aligned - use.count * 2 * shortest_kernel_seconds);
  });
  const auto forward = std::ranges::find(group.all(), false, &OperatorUse::is_backward);
  const OperatorUse& shown = forward != group.all().end() ? **forward : group.largest();
  const std::optional<std::int64_t> size = odd_size_of(shown);
  if (!size || !shown.limit_seconds) {
    return group.finding(FindingId::slow_matmul, saved,
                         formatted("Misaligned sizes: {} of the time went to fall-back kernels such as {}.",
                                   percent_text(group.share()), kernel_of(shown).name),
                         "A size of these matrices is no multiple of 8. Pad it to one, or better to a multiple of 64.");
  }
  const double limit = group.sum([](const OperatorUse& use) { return use.limit_seconds.value_or(0); });
  const bool is_vocabulary = contains(shown.place.source, "lm_head") || contains(shown.place.source, "vocab");
  return group.finding(
      FindingId::slow_matmul, saved,
      formatted("This product of {}{} at {} of the {}, because {} is no multiple of 8.", shown.sizes,
                group.all().size() > 1 ? " and those like it run" : " runs", percent_text(limit / group.seconds()),
                shown.is_limited_by_arithmetic ? "peak" : "memory's limit", *size),
      formatted("Pad {} to {}.", is_vocabulary ? "the vocabulary" : "that size",
                (*size + best_multiple - 1) / best_multiple * best_multiple));
}

}  // namespace gpufacts::findings
