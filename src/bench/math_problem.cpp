#include "bench/math_problem.hpp"

#include <bit>
#include <random>

namespace gpufacts::bench {
namespace {

// As large as the element holds, and as the accumulator sums exactly: 24 bits, 53 for FP64, and about 13 for FP8.
std::int64_t largest_input(Element element) {
  switch (element) {
    case Element::f64: return (1 << 24) - 1;
    case Element::f32: return 2047;
    case Element::f16:
    case Element::tf32: return 511;
    case Element::bf16: return 255;
    case Element::s8: return 127;
    case Element::e4m3: break;
  }
  return 15;
}

// For a number that the narrower format holds exactly.
std::uint64_t narrowed(std::int64_t number, unsigned exponent_bits, unsigned fraction_bits) {
  if (number == 0) return 0;
  const auto single = std::bit_cast<std::uint32_t>(static_cast<float>(number));
  const std::uint32_t exponent = (single >> 23U & 0xFFU) - 127 + ((1U << (exponent_bits - 1)) - 1);
  return (single >> 31U) << (exponent_bits + fraction_bits) | exponent << fraction_bits |
         (single & 0x7FFFFFU) >> (23 - fraction_bits);
}

std::uint64_t bits_of(std::int64_t number, Element element) {
  switch (element) {
    case Element::f64: return std::bit_cast<std::uint64_t>(static_cast<double>(number));
    case Element::s8: return static_cast<std::uint32_t>(number);
    case Element::f16: return narrowed(number, 5, 10);
    case Element::bf16: return narrowed(number, 8, 7);
    case Element::e4m3: return narrowed(number, 4, 3);
    default: return narrowed(number, 8, 23);
  }
}

}  // namespace

MathProblem::MathProblem(const MathVariant& variant) {
  std::mt19937_64 random(1);
  // Sums of three draws are bell-shaped, as real weights are.
  const std::int64_t reach = largest_input(variant.element) / 3;
  const auto third = [&] {
    return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(2 * reach + 1)) - reach;
  };
  const std::size_t depth = variant.depth();
  const auto two_steps = [&](std::size_t rows) {
    std::vector<std::int64_t> numbers(2 * rows * depth);
    for (auto& number : numbers) number = third() + third() + third();
    return numbers;
  };
  const auto store = [&](const std::vector<std::int64_t>& numbers, int sign) {
    for (const std::int64_t number : numbers) {
      const std::uint64_t bits = bits_of(sign * number, variant.element);
      for (unsigned byte = 0; byte < variant.element_bytes(); ++byte)
        inputs.push_back(static_cast<unsigned char>(bits >> 8 * byte));
    }
  };
  const auto a = two_steps(variant.rows());
  const auto b = two_steps(variant.columns());
  store(a, 1);
  store(a, -1);
  store(b, 1);
  store(b, 1);

  const Element sum_type =
      variant.element == Element::f64 || variant.element == Element::s8 ? variant.element : Element::f32;
  for (std::size_t row = 0; row < variant.rows(); ++row) {
    for (std::size_t column = 0; column < variant.columns(); ++column) {
      std::int64_t sum = 0;
      for (std::size_t k = 0; k < depth; ++k) sum += a[row * depth + k] * b[column * depth + k];
      // Folded, or a wrong sign in an even number of copies of a double would cancel out.
      const std::uint64_t bits = bits_of(sum, sum_type);
      checksum += static_cast<std::uint32_t>(bits ^ bits >> 32U) * (2 * (row * variant.columns() + column) + 1);
    }
  }
}

}  // namespace gpufacts::bench
