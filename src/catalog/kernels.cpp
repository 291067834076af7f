#include "catalog/kernels.hpp"

#include "base/text.hpp"
#include "catalog/kernel_names.hpp"

namespace gpufacts::catalog {
namespace {

using enum KernelClass;
using enum KernelTrait;

/// Any one of the parts, which are joined by bars, must be in the name. A leading ^ ties one to the name's start.
bool matches(std::string_view name, std::string_view parts) {
  return std::ranges::any_of(split(parts, '|'), [&](std::string_view part) {
    return part.starts_with('^') ? name.starts_with(part.substr(1)) : contains(name, part);
  });
}

struct Pattern {
  std::string_view parts;
  KernelClass kernel_class;
  KernelTrait trait = none;
};

// The first that matches decides. Generated kernels come first, since their names list the operations around them.
constexpr auto patterns = std::to_array<Pattern>({
    // torch.compile
    {"^triton_poi_", elementwise},
    {"^triton_red_|^triton_per_|^triton_spl_", reduction},
    {"^triton_for_", optimizer},
    // XLA
    {"^gemm_fusion|^triton_gemm", matmul},
    {"^input_reduce|^loop_reduce|^wrapped_reduce|^triton_softmax", reduction},
    {"^input_transpose|^loop_transpose|^wrapped_transpose|^wrapped_concatenate|^input_concatenate", copy},
    {"^loop_gather|^wrapped_gather|^wrapped_scatter|^input_scatter", other},
    {"^loop_add|^loop_subtract|^loop_multiply|^loop_divide|^loop_convert|^loop_select|^loop_broadcast|^loop_maximum|"
     "^loop_compare|^loop_negate|^loop_exponential|^loop_tanh",
     elementwise},
    {"^wrapped_add|^wrapped_subtract|^wrapped_multiply|^wrapped_divide|^wrapped_convert|^wrapped_broadcast|"
     "^wrapped_maximum|^wrapped_negate|^wrapped_exponential|^wrapped_tanh",
     elementwise, single_operation},
    // CuPy
    {"^cupy_sum|^cupy_mean|^cupy_var|^cupy_max_|^cupy_min_|^cupy_arg|^cupy_any|^cupy_all|^cupy_cub_", reduction},
    {"^cupy_copy__", copy},
    {"^cupy_add__|^cupy_subtract__|^cupy_multiply__|^cupy_true_divide__|^cupy_power__|^cupy_negative__|^cupy_exp__|"
     "^cupy_log__|^cupy_sqrt__|^cupy_square__|^cupy_sin__|^cupy_cos__|^cupy_tanh__|^cupy_absolute__|^cupy_where__|"
     "^cupy_maximum__|^cupy_minimum__|^cupy_greater|^cupy_less",
     elementwise, single_operation},

    {"ncclDevKernel|ncclKernel|ncclSymk|nvshmem|cross_device_reduce|_all_reduce_kernel", communication},
    // PyTorch's wrappers, whose arguments may hold any word.
    {"FusedAdam|FusedSgd|FusedAdagrad|AdamFunctor|LAMBStage|kOptimizer32bit|kOptimizerStatic8bit|ApplyAdamKernel",
     optimizer},
    {"LpNormFunctor|lpnorm_cleanup", reduction},
    {"multi_tensor_apply", optimizer, single_operation},
    {"index_elementwise_kernel|scatter_gather_elementwise_kernel", other},
    {"elementwise_kernel|fused_dropout_kernel", elementwise, single_operation},
    {"flash_fwd|flash_bwd|FlashAttn|fmha|_sdpa_|ttention|_attn_|compute_dot_do_o|convert_dq_to|WithPagedKVCache|"
     "WithRaggedKVCache",
     attention},
    {"nchwToNhwc|nhwcToNchw", copy, channels_first},
    {"CatArrayBatchedCopy|AddPaddingKernel|tensorTransformGeneric|convertTensor_kernel", copy},
    {"fprop_|dgrad_|dgrad2d|wgrad_|wgrad2d|convolve|convolution|conv_depthwise|conv2d|conv3d|winograd|implicit_gemm|"
     "scudnn|im2col|col2im",
     convolution},
    {"nvjet|gemm|Gemm|gemv|splitKreduce|matmul|Marlin|fused_moe_kernel|^triton_tem_|^triton_mm|^triton_bmm", matmul},
    {"act_and_mul_kernel|rotary_embedding_kernel", elementwise},
    {"bn_fw_tr_1C11|bn_bw_1C11|bn_fw_inf_1C11", reduction, channels_first},
    {"LogSoftMax|GatingSoftmax|ln_fwd_|ln_bwd_", reduction},
    {"softmax_warp|cunn_SoftMax", reduction, softmax},
    {"reduce_kernel|DeviceReduce|DeviceSegmentedReduce|softmax|SoftMax|layer_norm|LayerNorm|rms_norm|RMSNorm|rmsnorm|"
     "batch_norm|batchnorm|bn_fw_|bn_bw_|GroupNorm|GammaBeta|RowwiseMoments|nll_loss|max_pool|avg_pool|pooling_",
     reduction},
});

bool is_aligned_to(std::string_view name, std::string_view elements) {
  const std::string word = "_align" + std::string(elements);
  const std::size_t place = name.find(word);
  return place != std::string_view::npos &&
         name.find_first_of("0123456789", place + word.size()) != place + word.size();
}

KernelTrait trait_of_product(std::string_view name) {
  // Products with a vector are bound by memory, on whatever lanes they run.
  if (matches(name, "gemv|splitKreduce")) return none;
  if (matches(name, "dgemm|f64f64|d884gemm|d1684gemm|zgemm")) return fp64;
  if (matches(name, "sgemm|scudnn|f32f32_f32f32") && !matches(name, "tf32|tensor16x8|s1688|__half|bfloat16|fp16"))
    return fp32_lanes;
  // The fast kernels load 16 bytes at a time.
  const bool is_narrow = matches(name, "f16|h1688|h16816");
  const bool is_misaligned =
      is_aligned_to(name, "1") || is_aligned_to(name, "2") || (is_narrow && is_aligned_to(name, "4"));
  return is_misaligned && matches(name, "tensorop") ? misaligned : none;
}

Framework framework_of(std::string_view name) {
  if (matches(name, "at::native|2at6native|^triton_poi_|^triton_red_|^triton_per_")) return Framework::pytorch;
  if (matches(name, "^gemm_fusion|^wrapped_") || name.ends_with("_fusion")) return Framework::jax;
  return name.starts_with("cupy_") ? Framework::cupy : Framework::unknown;
}

}  // namespace

KernelKind kind_of_kernel(const std::string& symbol) {
  const std::string name = demangled(symbol);
  KernelKind kind{.name = short_kernel_name(name), .framework = framework_of(name)};
  const auto* pattern = std::ranges::find_if(patterns, [&](const Pattern& one) { return matches(name, one.parts); });
  if (pattern == patterns.end()) return kind;
  kind.kernel_class = pattern->kernel_class;
  const bool is_product = kind.kernel_class == matmul || kind.kernel_class == convolution;
  kind.trait = is_product ? trait_of_product(name) : pattern->trait;
  // The flag before the last is set for a log-softmax, which belongs to a loss and not to attention.
  if (kind.trait == softmax && contains(name, "softmax_warp") && contains(name, ", true, false>")) kind.trait = none;
  return kind;
}

KernelKind kind_of_copy(protocol::CopyKind kind) {
  using protocol::CopyKind;
  switch (kind) {
    case CopyKind::pinned_to_device: return {"copy from pinned memory", copy, pinned};
    case CopyKind::pageable_to_device: return {"copy from pageable memory", copy, pageable};
    case CopyKind::device_to_pinned: return {"copy to pinned memory", copy, pinned};
    case CopyKind::device_to_pageable: return {"copy to pageable memory", copy, pageable};
    case CopyKind::between_devices: return {"copy between GPUs", communication};
    case CopyKind::fill: return {"memset", copy};
    default: return {"copy within the GPU", copy};
  }
}

}  // namespace gpufacts::catalog
