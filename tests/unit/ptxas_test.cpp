// NVIDIA's assembler on every kernel, for each target on which the driver would compile it.
#include <unistd.h>

#include <cstdio>
#include <set>

#include "base/format.hpp"
#include "bench/math_kernel.hpp"
#include "bench/memory_kernels.hpp"
#include "unit/support.hpp"

namespace gpufacts::ptxas_test {

/// Its output, and its status unless that is 0.
std::string ptxas(const std::string& arguments) {
  FILE* pipe =
      popen(formatted("PATH=$PATH:/usr/local/cuda/bin ptxas {} 2>&1 || echo status $?", arguments).c_str(), "r");
  std::string output;
  for (int byte = 0; (byte = std::fgetc(pipe)) != EOF;) output += static_cast<char>(byte);
  pclose(pipe);
  return output;
}

class Ptxas : public testing::Test {
 protected:
  void SetUp() override {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
    GTEST_SKIP() << "the plain build does this";
#endif
    const std::string help = ptxas("--help");
    if (help.ends_with("status 127\n")) GTEST_SKIP() << "ptxas is neither on PATH nor in /usr/local/cuda/bin";
    for (const std::string_view word : split(help, '\'')) {
      const auto number = word.starts_with("sm_") ? parse_integer(word.substr(3)) : std::nullopt;
      if (number) targets.insert(static_cast<int>(*number));
    }
    ASSERT_FALSE(targets.empty()) << help;
  }
  void TearDown() override { std::remove(path_.c_str()); }

  /// A spill or a serialised wgmma is a warning, and would cost the speed that the kernel is there to show.
  [[nodiscard]] std::string complaints(const std::string& ptx, const std::string& target,
                                       bool may_spill = false) const {
    std::ofstream(path_) << ptx;
    return ptxas(formatted("{} -arch sm_{} -o /dev/null '{}'", may_spill ? "" : "--warn-on-spills", target, path_));
  }

  void assemble_variants(bench::Instruction instruction) const {
    int assembled = 0;
    for (const bench::MathVariant& variant : bench::math_variants()) {
      for (const int number : targets) {
        if (variant.instruction != instruction || !variant.runs_on({number})) continue;
        const std::string target = formatted("{}{}", number, instruction == bench::Instruction::wgmma ? "a" : "");
        // These chips have FP8 only in their newer instructions, and convert to FP16 for this one.
        const bool is_emulated = instruction == bench::Instruction::mma && variant.element == bench::Element::e4m3 &&
                                 number >= 90 && number < 120;
        const std::string said = complaints(math_ptx(variant), target, is_emulated);
        if (contains(said, "Unsupported .version")) continue;
        EXPECT_EQ(said, "") << variant.test << " of sm_" << variant.oldest_capability << " on sm_" << target;
        ++assembled;
      }
    }
    if (assembled == 0) GTEST_SKIP() << "this ptxas is too old for them";
  }

  std::set<int> targets;

 private:
  std::string path_ = formatted("{}gpufacts-{}.ptx", testing::TempDir(), getpid());
};

TEST_F(Ptxas, AssemblesTheMemoryKernels) {
  for (const int target : targets) EXPECT_EQ(complaints(bench::memory_ptx(), std::to_string(target)), "") << target;
  EXPECT_NE(complaints(bench::memory_ptx() + "nonsense", std::to_string(*targets.begin())), "");
}

TEST_F(Ptxas, AssemblesEveryFmaKernel) { assemble_variants(bench::Instruction::fma); }
TEST_F(Ptxas, AssemblesEveryMmaKernel) { assemble_variants(bench::Instruction::mma); }
TEST_F(Ptxas, AssemblesEveryWgmmaKernel) { assemble_variants(bench::Instruction::wgmma); }

}  // namespace gpufacts::ptxas_test
