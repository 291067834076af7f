// The work of PyTorch's operators, against counts by hand.
#include "catalog/operators.hpp"

#include "unit/support.hpp"

namespace gpufacts::operators_test {

catalog::Work work(std::string name, std::string_view inputs, std::string_view outputs, const KernelKind& kernel = {}) {
  return catalog::work_of({.name = std::move(name),
                           .inputs = catalog::parse_arguments(inputs),
                           .outputs = catalog::parse_arguments(outputs)},
                          kernel);
}

TEST(Operators, AProductIsTwiceItsThreeSizes) {
  const catalog::Work product = work("addmm", "15:30,15:10x20,15:20x30,1,1", "15:10x30");
  EXPECT_EQ(product.sizes, "10 x 20 x 30");
  EXPECT_EQ(product.flops, 12'000);
  EXPECT_EQ(product.bytes, 2 * (30 + 200 + 600 + 300));
  EXPECT_EQ(work("bmm", "6:4x10x20,6:4x20x30", "6:4x10x30").flops, 48'000);
  EXPECT_EQ(work("mm", "9:10x20,9:20x30", "9:10x30").flops, 48'000);
  EXPECT_EQ(work("mm", "6:1x2,6:2x3", "6:1x3", {.name = "", .trait = KernelTrait::tf32}).type, "tf32");
}

TEST(Operators, AConvolutionTakesOneFilterForEachOutput) {
  EXPECT_EQ(work("cudnn_convolution", "5:2x8x10x10,5:16x4x3x3", "5:2x16x5x5").flops, 2 * 800 * 36);
  EXPECT_EQ(work("cudnn_convolution_transpose", "5:2x16x5x5,5:16x4x3x3", "5:2x8x10x10").flops, 2 * 800 * 36);
  const std::string_view backward = "5:2x16x5x5,5:2x8x10x10,5:16x4x3x3,_,_,_,_,0,_,2,_";
  EXPECT_EQ(work("convolution_backward", backward, "5:2x8x10x10,5:16x4x3x3,_").flops, 4 * 800 * 36);
  EXPECT_EQ(work("convolution_backward", backward, "_,5:16x4x3x3,_").flops, 2 * 800 * 36);
}

TEST(Operators, ACausalMaskHalvesAttention) {
  const KernelKind fused{.name = "", .kernel_class = KernelClass::attention};
  const std::string tensors = "15:2x128x8x64,15:2x128x2x64,15:2x128x2x64,_,_,128,128,0,";
  const double whole = 4.0 * 2 * 8 * 128 * 128 * 64;
  EXPECT_EQ(work("_flash_attention_forward", tensors + "0", "", fused).flops, whole);
  EXPECT_EQ(work("_flash_attention_forward", tensors + "1", "", fused).flops, whole / 2);
  EXPECT_EQ(work("_flash_attention_forward", tensors + "1", "", fused).sizes, "2 x 8 x 128 x 64, causal");
  EXPECT_FALSE(work("_flash_attention_forward", tensors + "1", "").flops) << "a helper kernel does not attend";
  EXPECT_FALSE(work("_flash_attention_forward", "15:256x8x64,15:256x8x64,15:256x8x64", "", fused).flops);
}

TEST(Operators, BytesLeaveOutWhatIsNotTouched) {
  EXPECT_EQ(work("add", "6:100x10,6:-100x10,1", "6:100x10").bytes, 4 * 2010);
  EXPECT_EQ(work("copy_", "15:100,6:100,0", "15:100").bytes, 600);
  EXPECT_EQ(work("index_select", "6:1000000x8,0,4:5", "6:5x8").bytes, 320);
  EXPECT_FALSE(work("_foreach_add_", "_,_", "").bytes);
}

}  // namespace gpufacts::operators_test
