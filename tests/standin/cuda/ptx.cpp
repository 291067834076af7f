#include "cuda/ptx.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "scenario.hpp"

namespace standin {
namespace {

constexpr std::size_t steps = 4;

std::string_view after(std::string_view text, std::string_view mark) {
  const auto at = text.find(mark);
  if (at == std::string_view::npos) die(std::string("the PTX lacks ").append(mark));
  return text.substr(at + mark.size());
}

std::size_t number_after(std::string_view text, std::string_view mark) {
  return std::stoul(std::string(after(text, mark).substr(0, 9)));
}

double occurrences(std::string_view text, std::string_view mark) {
  double count = 0;
  for (auto at = text.find(mark); at != std::string_view::npos; at = text.find(mark, at + 1)) ++count;
  return count;
}

double small_float(std::uint64_t bits, int exponent_bits, int fraction_bits) {
  const auto fraction = static_cast<double>(bits % (1U << fraction_bits));
  const auto exponent = static_cast<int>((bits >> fraction_bits) % (1U << exponent_bits));
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const double size =
      std::ldexp(fraction + (exponent > 0 ? 1U << fraction_bits : 0), std::max(exponent, 1) - bias - fraction_bits);
  return bits >> (exponent_bits + fraction_bits) != 0 ? -size : size;
}

}  // namespace

PtxHeader::PtxHeader(std::string_view ptx)
    : version(static_cast<int>(10 * number_after(ptx, ".version ") + number_after(after(ptx, ".version "), "."))),
      target(static_cast<int>(number_after(ptx, ".target sm_"))),
      is_for_one_target(after(ptx, ".target sm_" + std::to_string(target)).starts_with('a')) {}

Product::Product(std::string_view ptx, unsigned threads)
    : instruction(occurrences(ptx, " wgmma.") > 0 ? "wgmma"
                  : occurrences(ptx, " mma.") > 0 ? "mma"
                                                  : "fma") {
  const std::string mark = instruction == "fma" ? " fma." : instruction == "mma" ? " mma.sync." : " wgmma.mma_async.";
  const std::string_view rest = after(ptx, mark);
  const auto parts = split(rest.substr(0, rest.find(' ')), '.');
  element = parts.at(parts.size() - (instruction == "mma" ? 2 : 1));
  element_bytes_ = element == "f64" ? 8 : element.ends_with("32") ? 4 : element.ends_with("16") ? 2 : 1;

  const std::size_t sums = number_after(ptx, " %d<");
  std::size_t products_at_once = threads;
  rows_ = threads;
  columns_ = sums;
  if (instruction != "fma") {
    const std::string_view shape = after(rest, "aligned.");
    const std::size_t issuers = threads / (instruction == "mma" ? 32 : 128);
    products_at_once = issuers * number_after(shape, "m") * number_after(shape, "n") * number_after(shape, "k");
    // Four warps share the sums of one D, and each row of A and B is 32 bytes long.
    rows_ = 64;
    columns_ = 128 * sums / rows_;
    depth_ = 32 / element_bytes_;
    copies_ = threads / 128;
  }
  const double each = 2 * static_cast<double>(products_at_once);
  operations_at_the_end_ = each * occurrences(after(ptx, " next_turn;"), mark);
  operations_in_a_turn_ = each * occurrences(after(ptx, "next_turn:"), mark) - operations_at_the_end_;
}

std::size_t Product::input_bytes() const { return steps * (rows_ + columns_) * depth_ * element_bytes_; }

double Product::operations(std::uint64_t turns) const {
  return static_cast<double>(turns) * operations_in_a_turn_ + operations_at_the_end_;
}

double Product::decode(const unsigned char* bytes) const {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, element_bytes_);
  if (element == "f64") return std::bit_cast<double>(bits);
  if (element == "f32") return small_float(bits, 8, 23);
  if (element == "tf32") return small_float(bits >> 13U, 8, 10);
  if (element == "bf16") return small_float(bits, 8, 7);
  if (element == "f16") return small_float(bits, 5, 10);
  if (element == "e4m3") return small_float(bits, 4, 3);
  if (element != "s8") die("an unknown element type " + element);
  return static_cast<std::int8_t>(bits);
}

void Product::multiply(const std::vector<unsigned char>& inputs) {
  std::vector<double> numbers;
  for (std::size_t at = 0; at < inputs.size(); at += element_bytes_) numbers.push_back(decode(&inputs[at]));
  all_steps_.assign(rows_ * columns_, 0);
  for (std::size_t step = 0; step < steps; ++step) {
    for (std::size_t at = 0; at < all_steps_.size(); ++at) {
      const double* a = &numbers[(step * rows_ + at / columns_) * depth_];
      const double* b = &numbers[(steps * rows_ + step * columns_ + at % columns_) * depth_];
      for (std::size_t k = 0; k < depth_; ++k) all_steps_[at] += a[k] * b[k];
    }
    if (step == 0) first_step_ = all_steps_;
  }
  multiplied_ = inputs;
}

std::uint64_t Product::checksum(const std::vector<unsigned char>& inputs, std::uint64_t turns) {
  if (inputs != multiplied_) multiply(inputs);
  const auto operations_in_a_pass = static_cast<double>(2 * copies_ * steps * rows_ * columns_ * depth_);
  const double passes = static_cast<double>(turns) * operations_in_a_turn_ / operations_in_a_pass;
  std::uint64_t sum = 0;
  for (std::size_t at = 0; at < all_steps_.size(); ++at) {
    const double d = passes * all_steps_[at] + first_step_[at] + 0.0;
    const auto wide = std::bit_cast<std::uint64_t>(d);
    const std::uint32_t bits = element_bytes_ == 8 ? static_cast<std::uint32_t>(wide ^ wide >> 32U)
                               : element == "s8"   ? static_cast<std::uint32_t>(std::llround(d))
                                                   : std::bit_cast<std::uint32_t>(static_cast<float>(d));
    sum += bits * (2 * at + 1);
  }
  return copies_ * sum;
}

}  // namespace standin
