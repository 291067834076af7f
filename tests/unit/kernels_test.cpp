#include "catalog/kernels.hpp"

#include "catalog/python_functions.hpp"
#include "unit/support.hpp"

namespace gpufacts::kernels_test {

using enum KernelClass;
using enum KernelTrait;

TEST(Kernels, NamesGiveTheClassAndNeverAGuess) {
  const std::vector<std::tuple<std::string, KernelClass, KernelTrait>> cases{
      {"nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_NNT", matmul, none},
      {"ampere_sgemm_128x64_tn", matmul, fp32_lanes},
      {"sm80_xmma_gemm_f32f32_tf32f32_f32_tn_n_tilesize128x128x16", matmul, none},
      {"cutlass_80_simt_sgemm_256x128_8x4_nn_align1", matmul, fp32_lanes},
      {"cutlass_75_tensorop_bf16_s1688gemm_bf16_128x128_tn_align1", matmul, misaligned},
      {"cutlass_80_tensorop_s8_i16832gemm_s8_128x128_tn_align16", matmul, none},
      {"void implicit_convolve_sgemm<__half, __half, 128>(int)", convolution, none},
      {"void softmax_warp_forward<float, float, float, 10, true, false>(float*)", reduction, none},
      {"void softmax_warp_forward<float, float, float, 10, false, false>(float*)", reduction, softmax},
      {"triton_poi_fused__scaled_dot_product_flash_attention_3", elementwise, none},
      {"void flashinfer::BatchDecodeWithPagedKVCacheKernel<1>(int)", attention, none},
      {"ncclDevKernel_AllReduce_Sum_bf16_RING_LL", communication, none},
      {"selfpropel", other, none},
      {"compute_wgradient", other, none},
      {"", other, none},
  };
  for (const auto& [name, kernel_class, trait] : cases) {
    const KernelKind kind = catalog::kind_of_kernel(name);
    EXPECT_EQ(kind.kernel_class, kernel_class) << name;
    EXPECT_EQ(kind.trait, trait) << name;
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
  EXPECT_TRUE(describe_function("/home/me/train.py", "main").is_users);
  EXPECT_EQ(describe_function("/home/me/train.py", "save_checkpoint").cause, IdleCause::checkpointing);
  EXPECT_EQ(describe_function("/usr/lib/python3.12/queue.py", "get").full_name, "queue.get");
  EXPECT_FALSE(describe_function("/tmp/torchinductor_me/ab/cd.py", "call").is_users);
  const std::string compiler = "/v/lib/python3.12/site-packages/torch/_dynamo/convert_frame.py";
  EXPECT_EQ(describe_function(compiler, "_compile").cause, IdleCause::compiling);
  EXPECT_FALSE(describe_function(compiler, "<module>").cause);
}

}  // namespace gpufacts::kernels_test
