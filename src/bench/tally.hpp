#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <string_view>

namespace gpufacts::bench {

/// What a kernel reports. Every block adds to it, and the host compares the checksum with its own.
struct Tally {
  std::uint64_t cycles = 0;
  std::uint64_t nanoseconds = 0;
  std::uint64_t wrong_words = 0;
  /// Many, since additions to a single word would queue up.
  std::array<std::uint64_t, 1024> partial_checksums{};

  [[nodiscard]] std::uint64_t checksum() const {
    return std::accumulate(partial_checksums.begin(), partial_checksums.end(), std::uint64_t{0});
  }
};

// The PTX that opens and closes the body of an arithmetic kernel.
inline constexpr std::string_view open_tally = R"(
  .reg .pred %is_first, %go;
  .reg .u32 %thread;
  .reg .u64 %tally, %checksum, %start_cycle, %start_time, %now, %place;
  mov.u32 %thread, %tid.x;
  ld.param.u64 %tally, [tally];
  mov.u64 %checksum, 0;
  mov.u64 %start_cycle, %clock64;
  mov.u64 %start_time, %globaltimer;
)";

inline constexpr std::string_view close_tally = R"(
  mad.wide.u32 %place, %thread, 8, %tally;
  red.global.add.u64 [%place + 24], %checksum;
  bar.sync 0;
  setp.eq.u32 %is_first, %thread, 0;
  mov.u64 %now, %clock64;
  sub.u64 %now, %now, %start_cycle;
  @%is_first red.global.add.u64 [%tally], %now;
  mov.u64 %now, %globaltimer;
  sub.u64 %now, %now, %start_time;
  @%is_first red.global.add.u64 [%tally + 8], %now;
)";

}  // namespace gpufacts::bench
