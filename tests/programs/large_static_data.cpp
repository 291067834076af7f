// A library with about as much zeroed static data as NVML.
#include <array>
#include <span>

extern "C" [[gnu::visibility("default")]] void get_static_data(std::span<unsigned char>* out) {
  static std::array<unsigned char, 13U << 20U> data;
  *out = data;
}
