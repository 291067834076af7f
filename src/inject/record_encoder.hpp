#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "inject/call_log.hpp"
#include "inject/cupti.hpp"

namespace gpufacts::inject {

/// Turns CUPTI's records into lines, one buffer at a time.
class RecordEncoder {
 public:
  struct Batch {
    Lines names;
    Lines records;
    std::uint64_t kernel_nanoseconds = 0;
    /// Records that came without their times.
    std::size_t untimed = 0;
  };

  explicit RecordEncoder(const CallLog& log) : log_(log) {}

  void add(const cupti::Record& record, Batch& batch);
  /// What must be added to CUPTI's times to give steady ones.
  void set_clock_shift(std::int64_t nanoseconds);
  /// Those that have come up since the last call.
  std::vector<std::uint32_t> take_new_devices() { return std::exchange(new_devices_, {}); }

 private:
  struct OpenRange {
    std::uint64_t start;
    std::string name;
  };

  std::uint32_t shape_of(const cupti::Kernel& kernel, Batch& batch);
  void add_kernel(const cupti::Kernel& kernel, Batch& batch);
  void add_copy(const cupti::Copy& copy, Batch& batch);
  void add_marker(const cupti::Marker& marker, Batch& batch);
  void note_device(std::uint32_t device);
  [[nodiscard]] std::int64_t steady(std::uint64_t time) const { return static_cast<std::int64_t>(time) + clock_shift_; }

  const CallLog& log_;
  std::int64_t clock_shift_ = 0;
  Ids names_;
  Ids shapes_;
  std::set<std::uint32_t> devices_;
  std::vector<std::uint32_t> new_devices_;
  std::map<std::uint32_t, OpenRange> open_ranges_;
};

}  // namespace gpufacts::inject
