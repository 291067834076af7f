// NVML has megabytes of zeroed static data, which the command prepares. This much always holds a whole huge page.
#include <array>
#include <span>

extern "C" [[gnu::visibility("default")]] void standin_static_data(std::span<unsigned char>* out) {
  static std::array<unsigned char, 5U << 20U> data;
  *out = data;
}
