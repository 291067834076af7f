#include <cstdint>
#include <cstdlib>

#include <gpufacts/error.hpp>

#include "files/gzip.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gpufacts;
  constexpr std::size_t most_bytes = 100'000;
  try {
    std::string_view bytes(reinterpret_cast<const char*>(data), size);
    const ByteSource source = unpacked([&] {
      const std::string_view block = bytes.substr(0, 1 + size % 97);
      bytes.remove_prefix(block.size());
      return block;
    });
    std::string text;
    for (std::string_view block; text.size() < most_bytes && !(block = source()).empty();) text += block;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_input) std::abort();
  }
  return 0;
}
