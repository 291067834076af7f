#pragma once

#include <cstdint>
#include <mutex>
#include <shared_mutex>
#include <vector>

struct CUstream_st;

namespace gpufacts::track {

/// The streams that a program has added to a tracker. A framework may have dozens that it never uses, and a look at
/// each takes a microsecond, so those that have shown no work yet are looked at only now and then.
class SideStreams {
 public:
  void add(CUstream_st* stream);
  /// Gives whether it was there. Once this returns, nobody looks at it any more.
  bool remove(CUstream_st* stream);
  /// Those that were removed count too.
  std::uint64_t added();

  /// No stream is removed while this is held, so those of used() and due() can be looked at.
  [[nodiscard]] std::shared_lock<std::shared_mutex> hold() { return std::shared_lock(looks_); }
  /// Those that have shown work.
  std::vector<CUstream_st*> used();
  /// Those, and the others if their turn has come at this time, in steady seconds.
  std::vector<CUstream_st*> due(double time);
  void note_work_on(CUstream_st* stream);

 private:
  std::shared_mutex looks_;
  std::mutex mutex_;
  std::uint64_t added_ = 0;
  std::vector<CUstream_st*> used_;
  std::vector<CUstream_st*> unused_;
  /// The looks at unused streams so far are paid for by then.
  double paid_until_ = 0;
};

}  // namespace gpufacts::track
