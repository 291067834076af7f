#include <cstdint>
#include <cstdlib>

#include <gpufacts/error.hpp>

#include "files/gzip.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gpufacts;
  constexpr std::size_t most_bytes = 100'000;
  try {
    if (unpacked({data, data + size}, most_bytes).size() > 2 * most_bytes) std::abort();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_input) std::abort();
  }
  return 0;
}
