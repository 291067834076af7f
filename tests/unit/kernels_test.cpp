#include "catalog/kernels.hpp"

#include "catalog/python_functions.hpp"
#include "unit/support.hpp"

namespace gpufacts::kernels_test {

using enum KernelClass;
using enum KernelTrait;

void expect_kind(KernelClass kernel_class, KernelTrait trait, std::initializer_list<std::string> names) {
  for (const std::string& name : names) {
    const KernelKind kind = catalog::kind_of_kernel(name);
    EXPECT_EQ(kind.kernel_class, kernel_class) << name;
    EXPECT_EQ(kind.trait, trait) << name;
  }
}

std::string multi_tensor(const std::string& functor) {
  return "void multi_tensor_apply_kernel<TensorListMetadata<2>, " + functor + ">(int)";
}

TEST(Kernels, NamesGiveTheClassAndNeverAGuess) {
  expect_kind(matmul, none,
              {"nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_NNT", "void mul_mat_q<(ggml_type)12, 64, false>(int)",
               "sm90_xmma_syrk_l_f32f32_f32f32_f32_nt_n_tilesize64x64x8", "void RNN_blockPersist_fp_LSTM<float>(int)",
               "void fbgemm_gpu::jagged_dense_bmm_kernel<8>(int)"});
  expect_kind(convolution, none,
              {"volta_fp16_s884cudnn_fp16_256x128_ldg8_relu_exp_small_nhwc_tn_v1",
               "ampere_int8x4_icudnn_int8x4_128x128_relu_small_nn_v1"});
  expect_kind(attention, none,
              {"void flashinfer::BatchDecodeWithPagedKVCacheKernel<1>(int)", "kernel_mha",
               "void sparse_mla_prefill_kernel<1>(int)"});
  expect_kind(
      elementwise, none,
      {"triton_poi_fused__scaled_dot_product_flash_attention_3", "void transformer_engine::gated_act_kernel<8>(int)",
       "void transformer_engine::dispatch::fp8::quantize_2D_kernel::cast_fp8_2D_kernel<true>(int)"});
  expect_kind(reduction, none, {"void soft_max_f32<true>(int)", "void transformer_engine::amax_kernel<8>(int)"});
  expect_kind(copy, none, {"void transformer_engine::swizzle_row_scaling_kernel<int4>(int)"});
  expect_kind(other, none,
              {"selfpropel", "compute_wgradient", "", "small_gather", "dispatch", "quantize_points", "symmetrize",
               "void fbgemm_gpu::permute_1D_data_kernel<float>(int)"});
}

TEST(Kernels, ProductsShowTheirPrecision) {
  expect_kind(matmul, fp32_lanes, {"ampere_sgemm_128x64_tn", "cutlass_80_simt_sgemm_256x128_8x4_nn_align1"});
  expect_kind(
      matmul, tf32,
      {"sm80_xmma_gemm_f32f32_tf32f32_f32_tn_n_tilesize128x128x16", "nvjet_sm90_sss_tf32_128x128_32x6_4x2_h_bz_TNT",
       "cutlass_80_tensorop_s1688gemm_128x256_16x3_nn_align4"});
  expect_kind(matmul, fp64, {"ampere_dgemm_64x64_nn", "cutlass_80_tensorop_d884syrk_lower_64x64_16x4_n_align1"});
  expect_kind(matmul, none, {"turing_fp16_s1688gemm_fp16_128x128_ldg8_f2f_tn", "ampere_sgemm_int8_128x128_nn"});
  expect_kind(convolution, fp32_lanes,
              {"ampere_scudnn_128x64_relu_small_nn_v1", "void implicit_convolve_sgemm<float, float, 128>(int)"});
  expect_kind(convolution, tf32, {"cutlass_tensorop_s1688fprop_optimized_tf32_128x128_16x4_nhwc_align4"});
  expect_kind(convolution, none,
              {"void implicit_convolve_sgemm<__half, __half, 128>(int)",
               "sm80_xmma_depthwise_convolution_wgrad_tiling_f32f32_f32f32_f32"});
}

TEST(Kernels, AlignmentCountsBytes) {
  expect_kind(matmul, misaligned,
              {"cutlass_75_tensorop_bf16_s1688gemm_bf16_128x128_tn_align1",
               "cutlass_80_tensorop_f16_s16816gemm_f16_128x128_32x4_nn_align2",
               "cutlass_80_tensorop_s1688gemm_128x128_32x3_nn_align1"});
  expect_kind(matmul, none,
              {"cutlass_80_tensorop_s8_i16832gemm_s8_128x128_tn_align16",
               "cutlass_80_tensorop_f16_s16816gemm_f16_128x128_32x4_nn_align8"});
  expect_kind(
      matmul, fp64,
      {"cutlass_80_tensorop_z884gemm_32x32_16x4_nn_align1", "cutlass_80_tensorop_gz884gemm_32x32_16x4_nn_align1"});
  expect_kind(
      matmul, tf32,
      {"cutlass_80_tensorop_c1688gemm_64x64_16x4_nn_align1", "cutlass_80_tensorop_s1688bf16gemm_128x128_16x4_nn_align4",
       "cutlass3x_sm100_tensorop_s256x128x16_9xbf16gemm_f32_f32_f32_f32_f32_256x128x32_0_nnn_align4_2sm"});
}

TEST(Kernels, ALogSoftmaxIsNoSignOfAttention) {
  expect_kind(reduction, none,
              {"void softmax_warp_forward<float, float, float, 10, true, false>(float*)",
               "void softmax_warp_backward<float, float, float, 10, true, false, 32>(float*)",
               "_ZN12_GLOBAL__N_120softmax_warp_forwardIfffLi10ELb1ELb0ELi32EEEvPT0_PK"});
  expect_kind(reduction, softmax,
              {"void softmax_warp_forward<float, float, float, 10, false, false>(float*)",
               "void softmax_warp_forward<float, float, float, 10, false, true, 32>(float*)"});
}

TEST(Kernels, OnlyArithmeticOverListsIsAnUnfusedOptimizer) {
  expect_kind(optimizer, single_operation, {multi_tensor("PointwiseOpScalarListFunctor<float>")});
  expect_kind(optimizer, none,
              {multi_tensor("FusedAdamMathFunctor<float>"), multi_tensor("AdamCapturableMasterFunctor<float>"),
               multi_tensor("SGDFunctor<3, float>")});
  expect_kind(copy, none, {multi_tensor("CopyFunctor<float>"), multi_tensor("ZeroFunctor<float>")});
  expect_kind(reduction, none, {multi_tensor("L2NormFunctor<float>")});
  expect_kind(elementwise, none, {multi_tensor("ScaleFunctor<float>")});
}

TEST(Kernels, CommunicationIsNotOnlyNccl) {
  expect_kind(
      communication, none,
      {"ncclDevKernel_AllReduce_Sum_bf16_RING_LL", "void deep_ep::legacy::intranode::dispatch<8>(int)",
       "void deep_ep::elastic::combine_impl<true>(int)", "kuserbuffers_pushrecv(int)",
       "void userbuffers_fp16_sum_inplace_gpu_rr_rs<8>(int)", "void flashinfer::oneShotAllReduceKernel<8>(int)",
       "void flashinfer::moeAllToAllKernel<1>(int)", "void flashinfer::mixed_comm::allreduce_kernel<8>(int)",
       "void flashinfer::mixed_comm::allgather_kernel<8>(int)", "void multimem_one_shot_reduce_kernel<16>(int)",
       "_ZN4c10d16symmetric_memory14barrier_kernelEPPjiiim", "c10d::nccl_extension::all_to_all_lsa_kernel(int)"});
}

TEST(Kernels, LibrariesAreToldFromTheUsersOwn) {
  for (const char* name :
       {"void at::native::(anonymous namespace)::cunn_SoftMaxForward<4, float>(float*)",
        "_ZN2at6native29vectorized_elementwise_kernelILi8ENS0_11Fill",
        "void (anonymous namespace)::softmax_warp_forward<float>(float*)", "triton_poi_fused_add_0", "fusion_12",
        "loop_add_fusion_3", "wrapped_tanh", "cupy_add__float32_float32_float32", "ampere_sgemm_128x64_tn",
        "std::enable_if<!(false), void>::type internal::gemvx::kernel<int>(cublasGemvParams<float>)",
        "void cudnn::bn_fw_tr_1C11_kernel_NCHW<float>(int)", "void regular_fft<256u>(int)",
        "void getrf_pivot<float>(int)", "void cusparse::csrmv_v3_kernel<float>(int)",
        "void gen_sequenced<curandStateXORWOW>(int)", "void cub::CUB_200500_900_NS::DeviceScanKernel<int>(int)",
        "void thrust::cuda_cub::core::_kernel_agent<int>(int)", "ncclDevKernel_SendRecv"}) {
    EXPECT_TRUE(catalog::is_library_kernel(name)) << name;
  }
  for (const char* name :
       {"", "_Z9integratePfii", "sgemm_naive", "matmul_kernel", "_attn_fwd", "sensor_fusion", "triton_kernel",
        "maxwell_step", "void format::at::convert<at::Half>(at::PackedTensorAccessor<float>)",
        "simulate(curandStateXORWOW*)", "void (anonymous namespace)::rotate<thrust::complex<float> >(int)"}) {
    EXPECT_FALSE(catalog::is_library_kernel(name)) << name;
  }
}

TEST(Kernels, NamesAreShort) {
  const auto shown = [](const std::string& name) { return catalog::kind_of_kernel(name).name; };
  EXPECT_EQ(shown("_Z9integratePfii"), "integrate");
  const std::string fill =
      "_ZN2at6native29vectorized_elementwise_kernelILi8ENS0_11FillFunctorIN3c108BFloat16EEESt5arrayIPcLm1EEEEviT0_T1_";
  EXPECT_EQ(shown(fill), "elementwise<FillFunctor>");
  EXPECT_EQ(shown(fill.substr(0, 80)), "elementwise<FillFunctor>") << "one that was cut off cannot be demangled";
  for (std::size_t length = 0; length < fill.size(); ++length) EXPECT_FALSE(shown(fill.substr(0, length)).empty());
}

TEST(PythonFunctions, LibrariesAreToldFromTheUsersFiles) {
  using catalog::describe_function;
  EXPECT_EQ(describe_function("/home/me/train.py", "main").origin, Origin::own);
  EXPECT_EQ(describe_function("/v/site-packages/timm/models/vit.py", "forward").origin, Origin::library);
  EXPECT_FALSE(describe_function("/v/site-packages/ray/data/_internal/planner/map.py", "fn").cause);
  EXPECT_EQ(describe_function("/home/me/train.py", "save_checkpoint").cause, IdleCause::checkpointing);
  EXPECT_EQ(describe_function("/usr/lib/python3.12/queue.py", "get").name, "queue.get");
  EXPECT_EQ(describe_function("/tmp/torchinductor_me/ab/cd.py", "call").origin, Origin::framework);
  const std::string compiler = "/v/lib/python3.12/site-packages/torch/_dynamo/convert_frame.py";
  EXPECT_EQ(describe_function(compiler, "_compile").cause, IdleCause::compiling);
  EXPECT_FALSE(describe_function(compiler, "<module>").cause);
}

}  // namespace gpufacts::kernels_test
