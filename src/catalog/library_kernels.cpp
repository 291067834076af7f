#include <algorithm>
#include <array>

#include "catalog/kernel_names.hpp"
#include "catalog/kernels.hpp"

namespace gpufacts::catalog {
namespace {

constexpr auto library_namespaces = std::to_array<std::string_view>(
    {"at",           "at_cuda_detail",     "c10d",    "pytorch_flash", "torch", "vision",     "fbgemm_gpu",
     "xla",          "stream_executor",    "jax",     "tensorflow",    "Eigen", "cub",        "thrust",
     "cutlass",      "cutlass3x",          "magma",   "DSE",           "flash", "flashinfer", "vllm",
     "tensorrt_llm", "transformer_engine", "deep_ep", "deep_gemm",     "spmvop"});

/// NVIDIA's libraries put their own name into those of namespaces and functions.
constexpr std::string_view library_names = "cublas|cudnn|cufft|cusolver|cusparse|xmma|^cask_|^nccl|^nvshmem";

/// Of functions outside those namespaces. A word that a user would choose too, such as "sgemm", is not among them.
constexpr auto library_functions = std::to_array<std::string_view>({
    // PyTorch, Inductor, XLA and CuPy
    "^softmax_warp_|^indexing_backward_kernel|^elementwise_kernel_with_index|^randperm_handle_|^multimem_|"
    "_shot_all_reduce_kernel|^fmha_cutlass|_vectorized4_kernel|_vectorized8_kernel",
    "^triton_poi_|^triton_red_|^triton_per_|^triton_spl_|^triton_for_|^triton_tem_|^triton_unk_|^triton_mm|^triton_bmm",
    "^wrapped_|^gemm_fusion|^triton_gemm_dot|^triton_softmax_computation|^redzone_checker",
    "^cupy_|^cupyx_",
    // cuBLAS and cuDNN
    "^nvjet_|^cutlass_|^cutlass3x_|^magma_|gemm_largek|^gemmSN_|^gemmk1_|^gemv2|"
    "^gemvNSP_|^syherk_|^syhemm_|^syhemv|^cuds_|_readWrite_alignment_|^region_transform_ABC|^batch_gemm_kernel|"
    "^geam_kernel|^nrm2_|^iamax_kernel|^iamin_kernel|_64addr",
    "_convolve_sgemm|_convolve_dgemm|_convolve_hhgemm|^implicit_convolveNd_|^convolve_common_engine|^convolveNd_|"
    "^wgrad_alg|^dgrad_alg|^dgrad_engine|^fft1d_|^fft2d_r2c_|^fft2d_c2r_|^fft3d_r2c_|^fft3d_c2r_|AddPaddingKernel|"
    "ToFoldedN|^foldedN|^RNN_|^LSTM_|^GRU_|^persistRNN_|^RNNInput|^RNNOutput|^elemWiseRNNcell|_elementWise_bp|"
    "^tensorTransformGeneric|^op_tensor_kernel|^softmax_fw_small|^softmax_bw_small",
    // cuBLAS and cuSOLVER, by LAPACK's names
    "trsm_|trsv_|^trmm|^trmv_|^tbsv_|^tbmv_|^tpsv_|^tpmv_|^gbmv_|~getrf|^getri_|^getf2_|^potrf_|~geqr|^ormqr_|^ormql_|"
    "^ormtr_|~orgqr_|^sytrd|^sytd2_|^latrd_|^laed|^larf|^laswp_|^lacpy_|^lascl_|^lansy_|^steqr_|^gebd2_|^gesvd|^syevj|"
    "^ipiv_|^batch_parallel_jacobi|^row_rotate_batch|^pegasus_|^batch_gemmnn_|^chase_bulge_|^sulu_|^lasr_|^gebal_|"
    "_template_kernel_scalaron|ilu0_",
    // cuSPARSE, cuFFT and cuRAND
    "^bsrmv_|^bsrmm_|bsrxmv_|^bsrsv2_|^bsrsm2_|^bsric0|2bsr_|bsr2csr_|^csr2gebsr_|^csrgeam_|^gtsv|^pcrGtsv",
    "^regular_fft|^vector_fft|^prime_fft|^composite_2way_fft|^multi_bluestein_fft|^packR2C_|^unpackC2R_|^repackC2C_|"
    "^preprocessC2C_|^postprocessC2C_",
    "^gen_sequenced|^generate_seed_pseudo",
    // Transformer Engine
    "userbuffers_|^multi_tensor_apply_kernel|^cast_transpose_",
});

/// No public header declares these types, unlike at::Half or curandState, which a user's kernel may take.
constexpr std::string_view private_types = "cublasGemv|cublasGemm|cudnnTensorStruct|cudnnTensor4dStruct";

/// As in "ampere_sgemm_128x64_tn", but not in a simulation's "maxwell_step".
bool is_named_for_an_architecture(std::string_view function) {
  return matches(function, "^maxwell_|^volta_|^turing_|^ampere_") && matches(function, "gemm|_lstm_|_first_layer_");
}

/// As in "fusion_12" or "loop_add_fusion_3".
bool is_xla_fusion(std::string_view function) {
  const std::string_view stem = function.substr(0, function.find_last_not_of("_0123456789") + 1);
  return stem == "fusion" || (stem.ends_with("_fusion") && matches(stem, "^loop_|^input_|^copy_"));
}

}  // namespace

bool is_library_kernel(const std::string& symbol) {
  const std::string name = demangled(symbol);
  const KernelIdentifier identifier = identifier_of(name);
  const auto names_the_function = [&](std::string_view parts) { return matches(identifier.function, parts); };
  return std::ranges::count(library_namespaces, identifier.outermost_namespace) > 0 ||
         matches(identifier.outermost_namespace, library_names) || names_the_function(library_names) ||
         std::ranges::any_of(library_functions, names_the_function) || is_xla_fusion(identifier.function) ||
         is_named_for_an_architecture(identifier.function) || matches(name, private_types);
}

}  // namespace gpufacts::catalog
