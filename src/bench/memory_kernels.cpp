#include "bench/memory_kernels.hpp"

#include <random>

#include "bench/tally.hpp"
#include "model/format.hpp"

namespace gpufacts::bench {
namespace {

constexpr std::string_view counting_kernel = R"(
.visible .entry count(.param .u64 tally) {
  .reg .u64 %tally;
  ld.param.u64 %tally, [tally];
  red.global.add.u64 [%tally + 24], 1;
}
)";

// Blocks take chunks in turn. In each, a thread has %even<N> and %odd<N>: the pairs of words that belong at its places.
std::string chunk_kernel(std::string_view name, const std::string& body, std::string_view ending) {
  std::string expected;
  for (unsigned i = 0; i < loads_in_flight; ++i) {
    expected += formatted("  mad.lo.u64 %even{0}, %step, {1}, %word;\n  add.u64 %odd{0}, %even{0}, %step;\n", i,
                          2 * i * memory_threads);
  }
  return formatted(R"(
.visible .entry {0}(.param .u64 tally, .param .u64 buffer, .param .u64 chunks, .param .u64 first, .param .u64 step)
.maxntid {1}, 1, 1
{{{2}
  .reg .u32 %chunk, %chunks, %blocks;
  .reg .u64 %buffer, %first, %step, %index, %word, %wrong, %even<{3}>, %odd<{3}>, %got_even<{3}>, %got_odd<{3}>;
  ld.param.u64 %buffer, [buffer];
  ld.param.u32 %chunks, [chunks];
  ld.param.u64 %first, [first];
  ld.param.u64 %step, [step];
  mov.u32 %chunk, %ctaid.x;
  mov.u32 %blocks, %nctaid.x;
  mov.u64 %wrong, 0;
next_chunk:
  .pragma "nounroll";
  mul.wide.u32 %index, %thread, 2;
  mad.wide.u32 %index, %chunk, {4}, %index;
  mad.lo.u64 %place, %index, 8, %buffer;
  mad.lo.u64 %word, %index, %step, %first;
{5}{6}
  add.u32 %chunk, %chunk, %blocks;
  setp.lt.u32 %go, %chunk, %chunks;
  @%go bra.uni next_chunk;
{7}}}
)",
                   name, memory_threads, open_tally, loads_in_flight, chunk_bytes / 8, expected, body, ending);
}

}  // namespace

Pattern Pattern::random(std::uint64_t seed) {
  std::mt19937_64 generator(seed);
  return {generator(), generator() | 1U};
}

std::string memory_ptx() {
  std::string stores;
  std::string loads;
  std::string comparisons;
  for (unsigned i = 0; i < loads_in_flight; ++i) {
    stores += formatted("  st.global.v2.u64 [%place + {1}], {{%even{0}, %odd{0}}};\n", i, 16 * i * memory_threads);
    loads +=
        formatted("  ld.global.cs.v2.u64 {{%got_even{0}, %got_odd{0}}}, [%place + {1}];\n", i, 16 * i * memory_threads);
    for (const std::string_view word : {"even", "odd"}) {
      comparisons += formatted(
          "  add.u64 %checksum, %checksum, %got_{0}{1};\n  setp.ne.u64 %go, %got_{0}{1}, %{0}{1};\n"
          "  @%go add.u64 %wrong, %wrong, 1;\n",
          word, i);
    }
  }
  const std::string report =
      formatted("  setp.ne.u64 %go, %wrong, 0;\n  @%go red.global.add.u64 [%tally + 16], %wrong;{}", close_tally);
  return formatted(".version 3.1\n.target sm_30\n.address_size 64\n{}{}{}", chunk_kernel("fill", stores, ""),
                   chunk_kernel("scan", loads + comparisons, report), counting_kernel);
}

}  // namespace gpufacts::bench
