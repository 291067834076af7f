#include "catalog/kernels.hpp"

#include <boost/algorithm/string/erase.hpp>

#include "base/text.hpp"
#include "catalog/kernel_names.hpp"

namespace gpufacts::catalog {
namespace {

using enum KernelClass;
using enum KernelTrait;

struct Pattern {
  std::string_view parts;
  KernelClass kernel_class;
  KernelTrait trait = none;
  std::string_view only_with{};  ///< Parts of which one must be in the name too.
};

/// BLAS's products of symmetric and triangular matrices. cuBLAS has no TF32 kernels for them.
constexpr std::string_view structured_products = "syrk|syr2k|herk_|herkx_|her2k|trmm|hemm_|884symm_|xmma_symm_";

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

    {"ncclDevKernel|ncclKernel|ncclSymk|nvshmem|deep_ep|userbuffers_|symmetric_memory|nccl_extension|~multimem_|"
     "cross_device_reduce|pcie_ipc|ulysses_a2a",
     communication},
    {"~all_reduce|~allreduce|AllReduce|Allreduce|~all_gather|~allgather|AllGather|~reduce_scatter|~reducescatter|"
     "ReduceScatter|~all_to_all|~alltoall|AllToAll",
     communication},
    // PyTorch's wrappers, whose arguments may hold any word.
    {"FusedAdam|FusedSgd|FusedAdagrad|AdamFunctor|AdamCapturable|SGDFunctor|AdagradFunctor|NovoGradFunctor|LionFunctor|"
     "LAMBStage|kOptimizer32bit|kOptimizerStatic8bit|ApplyAdamKernel",
     optimizer},
    {"LpNormFunctor|LpMaxFunctor|L2NormFunctor|MaxNormFunctor|lpnorm_cleanup|multi_tensor_l2norm", reduction},
    {"CopyFunctor|ZeroFunctor", copy, none, "multi_tensor_apply"},
    {"non_finite_check|ScaleFunctor|ScalePtrFunctor|ComputeScale", elementwise, none, "multi_tensor_apply"},
    {"multi_tensor_apply", optimizer, single_operation},
    {"index_elementwise_kernel|scatter_gather_elementwise_kernel", other},
    {"elementwise_kernel|fused_dropout_kernel", elementwise, single_operation},
    {"flash_fwd|flash_bwd|FlashAttn|fmha|_sdpa_|ttention|_attn_|compute_dot_do_o|convert_dq_to|WithPagedKVCache|"
     "WithRaggedKVCache|kernel_mha|sparse_mla_",
     attention},
    // cuDNN's recurrent layers
    {"RNN_persist_|RNN_blockPersist_|ampere_lstm_|volta_lstm_", matmul},
    {"elemWiseRNNcell|_elementWise_bp|RNN_bidirectional_accum|LSTM_dgrad_combine|persistRNN_", elementwise},
    {"RNNInputRearrangement|RNNOutputRearrangement|RNN_skipInput|RNN_handleInEdge|RNN_handleOutEdge", copy},

    {"nchwToNhwc|nhwcToNchw", copy, channels_first},
    {"CatArrayBatchedCopy|AddPaddingKernel|tensorTransformGeneric|convertTensor_kernel|ToFoldedN|~foldedN", copy},
    {"fprop_|dgrad_|dgrad2d|wgrad_|wgrad2d|convolve|convolution|conv_depthwise|conv2d|conv3d|winograd|implicit_gemm|"
     "scudnn|hcudnn|icudnn|884cudnn|1688cudnn|816cudnn|_first_layer_filter|im2col|col2im",
     convolution},
    {"nvjet|gemm|Gemm|gemv|splitKreduce|matmul|mul_mat_|~bmm_kernel|Marlin|fused_moe_kernel|^triton_tem_|^triton_mm|"
     "^triton_bmm",
     matmul},
    {structured_products, matmul},
    {"act_and_mul_kernel|rotary_embedding_kernel", elementwise},
    {"bn_fw_tr_1C11|bn_bw_1C11|bn_fw_inf_1C11", reduction, channels_first},
    // A log-softmax belongs to a loss, and not to attention. Of PyTorch's two flags, the first tells it.
    {"LogSoftMax|GatingSoftmax|ln_fwd_|ln_bwd_", reduction},
    {", true, false|Lb1ELb0E", reduction, none, "softmax_warp"},
    {"softmax_warp|cunn_SoftMax", reduction, softmax},
    {"reduce_kernel|DeviceReduce|DeviceSegmentedReduce|softmax|SoftMax|soft_max_|layer_norm|LayerNorm|rms_norm|RMSNorm|"
     "rmsnorm|batch_norm|batchnorm|bn_fw_|bn_bw_|GroupNorm|GammaBeta|RowwiseMoments|nll_loss|max_pool|avg_pool|"
     "pooling_",
     reduction},
    // The rest of Transformer Engine, much of which converts to and from FP8 and FP4
    {"amax|Amax|reduce_dbias|fused_router", reduction, none, "transformer_engine"},
    {"cast_|quantize|fp8_blockwise|nvfp4_recipe|gated_|unary_|_rope_|dropout|Hadamard", elementwise, none,
     "transformer_engine"},
    {"swizzle|transpose|padding|kv_cache|swap_first_dims", copy, none, "transformer_engine"},
    {"cast_transpose_", elementwise},
    {"transpose_optimized_kernel|swap_first_dims_kernel|moe_permute_|moe_unpermute_", copy},
});

/// The fast kernels load so many bytes at a time.
constexpr std::int64_t widest_load = 16;

/// CUTLASS's names give their alignment in elements, as in "_align8".
bool has_narrow_loads(std::string_view name, std::int64_t element_bytes) {
  constexpr std::string_view word = "_align";
  const std::size_t place = name.find(word);
  if (place == std::string_view::npos) return false;
  const std::string_view rest = name.substr(place + word.size());
  const auto elements = parse_integer(rest.substr(0, rest.find_first_not_of("0123456789")));
  return elements && *elements < widest_load / element_bytes;
}

/// "s1688gemm_f16" takes FP16. "s1688gemm" and "s1688f16gemm" take FP32, and round it to TF32 and to FP16.
bool takes_fp32_to_tensor_cores(std::string_view name) {
  return matches(name, "tf32|TF32|tfloat32|1688f16gemm|1688bf16gemm|9xbf16gemm") ||
         (matches(name, "s1688gemm|c1688gemm") && !matches(name, "f16|fp16"));
}

KernelTrait trait_of_product(std::string_view name) {
  // These are bound by memory, on whatever lanes they run.
  if (matches(name, "gemv|splitKreduce|depthwise")) return none;
  if (matches(name, "~dgemm|zgemm|f64f64|~d884|~d1684|z884|z1684")) return fp64;
  const bool is_tf32 = takes_fp32_to_tensor_cores(name);
  // Complex products have one alignment only, so none is a fall-back.
  const bool has_fast_twin = matches(name, "tensorop") && !matches(name, "tensorop_c");
  if (has_fast_twin && has_narrow_loads(name, is_tf32 ? 4 : 2)) return misaligned;
  if (is_tf32) return tf32;
  const bool is_fp32 = matches(name, "sgemm|scudnn|f32f32_f32f32") && !matches(name, "__half|bfloat16|fp16|int8");
  return is_fp32 && !matches(name, "tensor16x8") && !matches(name, structured_products) ? fp32_lanes : none;
}

Framework framework_of(std::string_view name) {
  if (matches(name, "at::native|2at6native|^triton_poi_|^triton_red_|^triton_per_")) return Framework::pytorch;
  if (matches(name, "^gemm_fusion|^wrapped_") || name.ends_with("_fusion")) return Framework::jax;
  return name.starts_with("cupy_") ? Framework::cupy : Framework::unknown;
}

}  // namespace

KernelKind kind_of_kernel(const std::string& symbol) {
  const std::string name = demangled(symbol);
  KernelKind kind{
      .name = short_kernel_name(name), .framework = framework_of(name), .is_users = !is_library_kernel(symbol)};
  // PyTorch's kernels take double scalars whatever their tensors are, so there the operator must tell.
  kind.is_double = kind.framework != Framework::pytorch &&
                   matches(name, "float64|complex128|<double|, double,|double2|double const*|double*");
  // Few kernels of that library are a GEMM.
  const std::string words = boost::algorithm::erase_all_copy(name, "fbgemm");
  const auto* pattern = std::ranges::find_if(patterns, [&](const Pattern& one) {
    return matches(words, one.parts) && (one.only_with.empty() || matches(words, one.only_with));
  });
  if (pattern == patterns.end()) return kind;
  kind.kernel_class = pattern->kernel_class;
  const bool is_product = kind.kernel_class == matmul || kind.kernel_class == convolution;
  kind.trait = is_product ? trait_of_product(name) : pattern->trait;
  return kind;
}

KernelKind kind_of_copy(protocol::CopyKind kind) {
  using protocol::CopyKind;
  const auto of = [](const char* name, Transfer transfer, KernelTrait trait = none) {
    const KernelClass kernel_class = transfer == Transfer::between_devices ? communication : copy;
    return KernelKind{.name = name, .kernel_class = kernel_class, .trait = trait, .transfer = transfer};
  };
  switch (kind) {
    case CopyKind::pinned_to_device: return of("copy from pinned memory", Transfer::to_device, pinned);
    case CopyKind::pageable_to_device: return of("copy from pageable memory", Transfer::to_device, pageable);
    case CopyKind::device_to_pinned: return of("copy to pinned memory", Transfer::to_host, pinned);
    case CopyKind::device_to_pageable: return of("copy to pageable memory", Transfer::to_host, pageable);
    case CopyKind::between_devices: return of("copy between GPUs", Transfer::between_devices);
    case CopyKind::fill: return of("memset", Transfer::fill);
    default: return of("copy within the GPU", Transfer::within_device);
  }
}

}  // namespace gpufacts::catalog
