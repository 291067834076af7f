#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The little that the stand-in reads out of PTX text, which it never runs.
namespace standin {

struct PtxHeader {
  explicit PtxHeader(std::string_view ptx);

  int version;  ///< 84 for 8.4.
  int target;
  bool is_for_one_target;
};

/// The kernel `multiply`. Its work is counted from the instructions in the text, not taken from the host's word.
class Product {
 public:
  Product(std::string_view ptx, unsigned threads);

  std::string instruction;  ///< fma, mma or wgmma
  std::string element;

  [[nodiscard]] std::size_t input_bytes() const;
  /// Of one block.
  [[nodiscard]] double operations(std::uint64_t turns) const;
  std::uint64_t checksum(const std::vector<unsigned char>& inputs, std::uint64_t turns);

 private:
  [[nodiscard]] double decode(const unsigned char* bytes) const;
  void multiply(const std::vector<unsigned char>& inputs);

  std::size_t element_bytes_ = 0, rows_ = 0, columns_ = 0, depth_ = 1, copies_ = 1;
  double operations_in_a_turn_ = 0;
  double operations_at_the_end_ = 0;
  std::vector<unsigned char> multiplied_;
  std::vector<double> first_step_;
  std::vector<double> all_steps_;
};

}  // namespace standin
