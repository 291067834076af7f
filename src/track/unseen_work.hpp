#pragma once

#include <map>
#include <set>

#include "track/unread_regions.hpp"

namespace gpufacts::track {

/// Finds the names whose kernels run on a stream that the tracker does not know. Their regions are as brief as
/// launches, no known stream ever has work, and yet this process keeps the GPU busy between them.
class UnseenWork {
 public:
  /// What it needs of a sample, besides the utilisation and the used memory.
  static constexpr FieldSet fields = FieldSet().add<Scope::process>({"pid", "used_memory"});
  static Missing reason();

  /// These two take the host's times, and whether the region names a stream or a known one had work.
  void note_start(double time, bool sees_work);
  void note_end(const EndedRegion& region, bool sees_work);
  /// Forgets what it has found. The default stream says that there is no other left to find.
  void note_added_stream(bool is_default);
  /// Gives the accounts that this sample proves to be affected.
  std::vector<std::size_t> judge(const Sample& sample);

  [[nodiscard]] bool affects(std::size_t account) const { return affected_.contains(account); }
  /// Whether the next samples may prove that.
  [[nodiscard]] bool may_affect(std::size_t account) const;
  /// Until its next region ends, so that the regions of a summary can be taken after it.
  void stop_doubting(std::size_t account);
  void forget(std::size_t account) { affected_.erase(account); }

 private:
  struct Name {
    /// How many more of its regions could have been mere launches than could not.
    int launches = 0;
    bool is_summed_up = false;
  };
  /// An interval of time in which no edge of a region has seen work.
  struct Interval {
    double start;
    double last_edge = start;
    bool is_in_region = true;
    double region_seconds = 0;
    int gaps = 0;
    double longest_gap = 0;
    double busy_seconds = 0;
    bool is_doubtful = false;
    std::map<std::size_t, Name> names{};  ///< By account.

    void advance(double time);
  };

  bool knows_all_streams_ = false;
  std::optional<Interval> interval_;
  double last_sample_ = 0;
  std::set<std::size_t> affected_;
};

}  // namespace gpufacts::track
