#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "nvidia/program_events.hpp"

namespace gpufacts::track {

/// The streams that a program has added to a tracker. A framework may have a hundred that it never uses, and a look at
/// each takes microseconds. So those are dormant until they show work, and only some regions look at them.
class SideStreams {
 public:
  struct Side {
    CUstream_st* stream;
    /// Tells it from a later stream at the same address.
    std::uint64_t number;
  };

  enum class Use { likely, unlikely };
  void add(CUstream_st* stream, Use use, const nvidia::ProgramEvents::Access& access);
  /// Only while the LookGate holds up all looks.
  std::optional<Side> remove(CUstream_st* stream, const nvidia::ProgramEvents::Access& access);
  /// How many different ones were ever added.
  std::uint64_t count();
  std::uint64_t last_number();

  /// Whether a region that begins at this time, in steady seconds, is to look at the dormant ones too.
  bool take_turn_for_all(double time);
  std::vector<Side> to_look_at(bool with_dormant);
  void note_work_on(CUstream_st* stream);

 private:
  struct Entry : Side {
    bool is_dormant;
  };

  std::mutex mutex_;
  std::vector<Entry> entries_;
  std::uint64_t last_number_ = 0;
  std::uint64_t count_ = 0;
  /// CUDA's ids of removed ones, since one that comes back must not count twice.
  std::map<CUstream_st*, std::optional<std::uint64_t>> removed_;
  /// The looks at dormant streams so far are paid for by then.
  double paid_until_ = 0;
  std::uint64_t turns_ = 0;
  std::uint64_t to_pass_over_ = 0;
};

}  // namespace gpufacts::track
