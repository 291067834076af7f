#pragma once

#include <cstdint>
#include <string>

namespace gpufacts::bench {

/// Word i of a buffer is first + i * step. A random step toggles every bit, and the sum needs no pass over the buffer.
struct Pattern {
  std::uint64_t first;
  std::uint64_t step;

  static Pattern random(std::uint64_t seed);
  [[nodiscard]] Pattern inverted() const { return {~first, -step}; }
  [[nodiscard]] std::uint64_t word(std::uint64_t i) const { return first + i * step; }
  /// Of an even number of words.
  [[nodiscard]] std::uint64_t checksum(std::uint64_t words) const {
    return words * first + words / 2 * (words - 1) * step;
  }
};

inline constexpr unsigned memory_threads = 512;
inline constexpr unsigned loads_in_flight = 4;
/// A block moves this much, and every buffer is a multiple of it.
inline constexpr std::size_t chunk_bytes = std::size_t{16} * memory_threads * loads_in_flight;

/// The kernels `fill` and `scan`, both (tally, buffer, first, step), and `count(tally)`, which only adds 1.
std::string memory_ptx();

}  // namespace gpufacts::bench
