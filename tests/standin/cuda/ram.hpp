#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace standin {

/// 64-bit words, of which word i is first + i * step.
struct Run {
  std::uint64_t words;
  std::uint64_t first;
  std::uint64_t step = 0;

  [[nodiscard]] std::uint64_t word(std::uint64_t i) const { return first + i * step; }
  [[nodiscard]] std::uint64_t sum() const {
    return words * first + (words % 2 == 0 ? words / 2 * (words - 1) : (words - 1) / 2 * words) * step;
  }
};

std::vector<Run> with_a_bit_flipped(const std::vector<Run>& runs, std::uint64_t word);
/// Host memory as runs. Over a megabyte it must be a single run, and is only spot-checked.
std::vector<Run> runs_of(const void* host, std::size_t bytes);
void write_out(const std::vector<Run>& runs, void* host);

/// A GPU's memory, held as runs so that 80 GB cost nothing. Touching what is not allocated ends the process.
class Ram {
 public:
  explicit Ram(std::uint64_t base) : base_(base) {}

  /// At the lowest address that has room, so that a scenario can say where a fault lies.
  std::uint64_t allocate(std::size_t bytes);
  void release(std::uint64_t address);
  [[nodiscard]] std::size_t allocated() const;
  [[nodiscard]] std::uint64_t base() const { return base_; }

  std::vector<Run> read(std::uint64_t address, std::size_t bytes);
  void write(std::uint64_t address, const std::vector<Run>& runs);
  void add(std::uint64_t address, std::uint64_t amount);

 private:
  using Runs = std::map<std::uint64_t, Run>;
  std::pair<Runs::iterator, Runs::iterator> isolate(std::uint64_t address, std::size_t bytes);

  std::uint64_t base_;
  std::map<std::uint64_t, std::size_t> allocations_;
  Runs runs_;
};

}  // namespace standin
