#include "bench/math_kernel.hpp"

#include <array>
#include <cstring>

#include "base/format.hpp"
#include "base/text.hpp"
#include "bench/math_problem.hpp"
#include "bench/tally.hpp"

namespace gpufacts::bench {
namespace {

/// A thread keeps its parts of A, B and D in the registers %a, %b and %d. On tensor cores, a warp has 16 rows of D in
/// tiles of 8 columns, and each row of A and B is 32 bytes long whatever the element.
class MathKernel {
 public:
  explicit MathKernel(const MathVariant& variant) : v_(variant) {}

  std::string text() && {
    declare();
    if (is(Instruction::fma)) load_scalars();
    if (!is(Instruction::fma)) load_fragments();
    if (is(Instruction::wgmma)) stage_b_in_shared_memory();
    for (unsigned i = 0; i < sums_; ++i) emit("mov.{} %d{}, {};", sum_type_, i, zero_);
    ptx_ += "next_turn:\n  .pragma \"nounroll\";\n";
    multiply(v_.unrolling() * MathVariant::steps);
    emit("sub.u32 %turns, %turns, 1;");
    emit("setp.ne.u32 %go, %turns, 0;");
    emit("@%go bra.uni next_turn;");
    multiply(1);
    add_up();
    return formatted("{}{}}}\n", ptx_, close_tally);
  }

 private:
  template <class... Arguments>
  void emit(fmt::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
    ptx_ += "  " + formatted(pattern, arguments...) + "\n";
  }
  static std::string registers(char name, const std::vector<unsigned>& numbers) {
    std::vector<std::string> names;
    for (const unsigned number : numbers) names.push_back(formatted("%{}{}", name, number));
    return "{" + join(names, ", ") + "}";
  }
  [[nodiscard]] bool is(Instruction instruction) const { return v_.instruction == instruction; }
  [[nodiscard]] unsigned a_register(unsigned step, unsigned part, unsigned row_half) const {
    return (step * parts_ + part) * 2 + row_half;
  }
  [[nodiscard]] unsigned b_register(unsigned step, unsigned tile, unsigned part) const {
    return (step * tiles_ + tile) * parts_ + part;
  }

  void declare() {
    ptx_ = formatted(".version {}\n.target sm_{}{}\n.address_size 64\n\n", v_.ptx_version, v_.oldest_capability,
                     is(Instruction::wgmma) ? "a" : "");
    ptx_ += formatted(
        ".visible .entry multiply(.param .u64 tally, .param .u64 inputs, .param .u64 turns)\n.maxntid {}, 1, "
        "1\n.minnctapersm 1\n{{{}",
        v_.threads(), open_tally);
    emit(".reg .{} %a<16>, %b<128>;", word_type_);
    emit(".reg .{} %d<{}>;", sum_type_, sums_);
    emit(".reg .u32 %turns, %row, %group, %member, %offset, %position, %low, %high;");
    emit(".reg .u64 %inputs;");
    emit("ld.param.u64 %inputs, [inputs];");
    emit("ld.param.u32 %turns, [turns];");
  }

  void load_scalars() {
    emit("mad.wide.u32 %place, %thread, {}, %inputs;", row_bytes_);
    for (unsigned step = 0; step < MathVariant::steps; ++step) {
      emit("ld.global.{} %a{}, [%place + {}];", word_type_, step, step * v_.rows() * row_bytes_);
    }
    // B is written into the code: with three operands from registers, an H100 reaches only 72% of its FP32 rate.
    const MathProblem problem(v_);
    for (unsigned i = 0; i < MathVariant::steps * sums_; ++i) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &problem.inputs.at(b_start_ + i * row_bytes_), row_bytes_);
      emit("mov.{} %b{}, 0{}{:0{}X};", sum_type_, i, row_bytes_ == 8 ? 'd' : 'f', bits, 2 * row_bytes_);
    }
    emit("mul.lo.u32 %position, %thread, {};", v_.columns());
  }

  // Four lanes make a group, which shares a row of A and a row of B.
  void load_fragments() {
    emit("bfe.u32 %group, %thread, 2, 3;");
    emit("bfe.u32 %member, %thread, 0, 2;");
    emit("bfe.u32 %row, %thread, 5, 2;");
    emit("mad.lo.u32 %row, %row, 16, %group;");
    emit("mul.lo.u32 %position, %row, {};", v_.columns());
    emit("mad.lo.u32 %position, %member, 2, %position;");
    const auto point_at = [&](std::string_view row) {
      emit("mad.wide.u32 %place, {}, {}, %inputs;", row, row_bytes_);
      emit("mad.wide.u32 %place, %member, {}, %place;", v_.word_bytes());
    };
    for (unsigned step = 0; step < MathVariant::steps; ++step) {
      for (unsigned part = 0; part < parts_; ++part) {
        point_at("%row");
        for (unsigned half = 0; half < 2; ++half) {
          emit("ld.global.{} %a{}, [%place + {}];", word_type_, a_register(step, part, half),
               (step * v_.rows() + 8 * half) * row_bytes_ + 16 * part);
        }
        point_at("%group");
        for (unsigned tile = 0; is(Instruction::mma) && tile < tiles_; ++tile) {
          emit("ld.global.{} %b{}, [%place + {}];", word_type_, b_register(step, tile, part),
               b_start_ + (step * v_.columns() + 8 * tile) * row_bytes_ + 16 * part);
        }
      }
    }
  }

  // wgmma reads B as blocks of 8 rows by 16 bytes: the two halves of 8 rows, then the next 8 rows.
  void stage_b_in_shared_memory() {
    const unsigned step_bytes = v_.columns() * row_bytes_;
    emit(".shared .align 128 .b8 b_blocks[{}];", MathVariant::steps * step_bytes);
    emit(".reg .u64 %descriptor<{}>;", MathVariant::steps);
    emit("mov.u32 %offset, b_blocks;");
    emit("bfe.u32 %low, %offset, 4, 14;");
    constexpr unsigned long long strides = (128ULL >> 4U) << 16U | (256ULL >> 4U) << 32U;
    for (const auto [first_bit, bits, stride] : {std::array{0, 1, 128}, {1, 3, 16}, {4, 8, 256}}) {
      emit("bfe.u32 %high, %thread, {}, {};", first_bit, bits);
      emit("mad.lo.u32 %offset, %high, {}, %offset;", stride);
    }
    emit("mad.wide.u32 %place, %thread, 16, %inputs;");
    for (unsigned done = 0; done < MathVariant::steps * step_bytes; done += 16 * v_.threads()) {
      emit("ld.global.v4.b32 {{%b0, %b1, %b2, %b3}}, [%place + {}];", b_start_ + done);
      emit("st.shared.v4.b32 [%offset + {}], {{%b0, %b1, %b2, %b3}};", done);
    }
    for (unsigned step = 0; step < MathVariant::steps; ++step) {
      emit("mad.wide.u32 %descriptor{}, %low, 1, {};", step, strides + step * step_bytes / 16);
    }
    emit("fence.proxy.async;");
    emit("bar.sync 0;");
  }

  void emit_wgmma(unsigned step) {
    std::vector<unsigned> all(sums_);
    std::iota(all.begin(), all.end(), 0);
    const std::string_view scales = v_.element == Element::s8 ? "" : v_.element_bytes() == 2 ? ", 1, 1, 0" : ", 1, 1";
    emit("wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{}.{} {}, {}, %descriptor{}, 1{};", v_.columns(), v_.depth(),
         sum_type_, element_type_, element_type_, registers('d', all),
         registers('a', {4 * step, 4 * step + 1, 4 * step + 2, 4 * step + 3}), step, scales);
  }

  // An older instruction covers only half the rows or half the depth of a tile.
  void emit_mma(unsigned step, unsigned first_part, unsigned tile, unsigned first_half) {
    std::vector<unsigned> a;
    std::vector<unsigned> b;
    std::vector<unsigned> d;
    const unsigned last_half = first_half + v_.mma_rows / 8;
    for (unsigned part = first_part; part < first_part + parts_ * v_.mma_depth / v_.depth(); ++part) {
      for (unsigned half = first_half; half < last_half; ++half) a.push_back(a_register(step, part, half));
      b.push_back(b_register(step, tile, part));
    }
    for (unsigned i = 2 * first_half; i < 2 * last_half; ++i) d.push_back(4 * tile + i);
    emit("mma.sync.aligned.m{0}n8k{1}.row.col.{2}.{3}.{3}.{2} {4}, {5}, {6}, {4};", v_.mma_rows, v_.mma_depth,
         sum_type_, element_type_, registers('d', d), registers('a', a), registers('b', b));
  }

  void multiply(unsigned step_count) {
    if (is(Instruction::wgmma)) emit("wgmma.fence.sync.aligned;");
    for (unsigned count = 0; count < step_count; ++count) {
      const unsigned step = count % MathVariant::steps;
      if (is(Instruction::wgmma)) emit_wgmma(step);
      for (unsigned i = 0; is(Instruction::fma) && i < sums_; ++i)
        emit("fma.rn.{0} %d{1}, %a{2}, %b{3}, %d{1};", sum_type_, i, step, step * sums_ + i);
      for (unsigned part = 0; is(Instruction::mma) && part < parts_; part += parts_ * v_.mma_depth / v_.depth()) {
        for (unsigned tile = 0; tile < tiles_; ++tile) {
          for (unsigned half = 0; half < 2; half += v_.mma_rows / 8) emit_mma(step, part, tile, half);
        }
      }
    }
    if (is(Instruction::wgmma)) emit("wgmma.commit_group.sync.aligned;\n  wgmma.wait_group.sync.aligned 0;");
  }

  void add_up() {
    for (unsigned i = 0; i < sums_; ++i) {
      // Adding zero turns a negative zero into the host's.
      emit("add.{0} %d{1}, %d{1}, {2};", sum_type_, i, zero_);
      if (v_.word_bytes() == 8) emit("mov.b64 {{%low, %high}}, %d{};\n  xor.b32 %low, %low, %high;", i);
      if (v_.word_bytes() == 4) emit("mov.b32 %low, %d{};", i);
      const unsigned place = is(Instruction::fma) ? i : i / 4 * 8 + i / 2 % 2 * 8 * v_.columns() + i % 2;
      emit("mad.lo.u32 %high, %position, 2, {};", 2 * place + 1);
      emit("mad.wide.u32 %checksum, %low, %high, %checksum;");
    }
  }

  static constexpr std::array<std::string_view, 7> element_types{"f32", "f64", "f16", "bf16", "tf32", "e4m3", "s8"};

  const MathVariant& v_;
  const std::string_view element_type_ = element_types.at(static_cast<std::size_t>(v_.element));
  const std::string_view word_type_ = v_.element == Element::f64 ? "f64" : "b32";
  const std::string_view sum_type_ = v_.element == Element::f64 ? "f64" : v_.element == Element::s8 ? "s32" : "f32";
  const std::string_view zero_ = v_.element == Element::s8 ? "0" : "0.0";
  const unsigned row_bytes_ = v_.depth() * v_.element_bytes();
  const unsigned b_start_ = MathVariant::steps * v_.rows() * row_bytes_;
  const unsigned parts_ = 8 / v_.word_bytes();  // of a row, one register each
  const unsigned tiles_ = v_.columns() / 8;
  const unsigned sums_ = is(Instruction::fma) ? v_.columns() : 4 * tiles_;
  std::string ptx_;
};

}  // namespace

std::string math_ptx(const MathVariant& variant) { return MathKernel(variant).text(); }

}  // namespace gpufacts::bench
