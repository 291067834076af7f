#pragma once

#include <map>
#include <set>

#include "track/unread_regions.hpp"

namespace gpufacts::track {

/// Finds the names whose kernels run on a stream that the tracker does not know. Their regions have FLOPs, or are
/// as brief as launches and leave little on a known stream, and the GPU is busy for longer than anything known
/// explains.
class UnseenWork {
 public:
  /// What it needs of a sample beside the usual fields, until the tracker knows all streams.
  static constexpr FieldSet fields{"activity.graphics"};
  /// A reading of utilisation may tell of work that long ago.
  static constexpr double utilization_lag_seconds = 1;
  /// Enough for a hundred launches. Their work may be copies, tiny, or beside other work, so no reading would show it.
  static constexpr double longest_bare_launch_seconds = 500e-6;
  /// Adds to a cause what the user can do.
  static Missing reason(std::string_view cause =
                            "the GPU was busy far longer than the regions, on no stream that the "
                            "tracker knows");

  /// What the known streams showed around a region.
  struct Sight {
    bool was_busy_at_start = false;
    /// The highest number of the added streams that had work at its end, if it left any work. Else 0.
    std::uint64_t newest_side_stream = 0;
    /// When they had done the work that was queued at its edges.
    double busy_until = -never;
    /// How long the work took that it left on them.
    double queued_seconds = 0;
  };

  /// For a region that the known streams have not passed yet, so that the readings until then count.
  void expect_region(const EndedRegion& region) { name_of(region); }
  /// Takes the host's times. Gives whether it shows the work that its name's earlier regions lacked.
  bool note_region(const EndedRegion& region, const Sight& sight);
  /// For work on streams whose end cannot be timed, and once all streams are known.
  void start_afresh();
  /// Regions are noted only once the known streams have passed them, so this stands in for those that wait.
  void note_busy_stream(double time) { seen_busy_at_ = time; }
  /// Gives the accounts that this sample proves to be affected.
  std::vector<std::size_t> judge(const Sample& sample);

  [[nodiscard]] bool affects(std::size_t account) const { return affected_.contains(account); }
  /// Whether the next samples may prove that.
  [[nodiscard]] bool may_affect(std::size_t account) const;
  /// Of a name that is too young for a proof: when the readings will show its first regions' work.
  [[nodiscard]] std::optional<double> shown_by(std::size_t account) const;
  /// Gives whether the readings so far speak against such a name. It is not doubted again until its next region ends.
  bool sum_up(std::size_t account);
  void forget(std::size_t account);

 private:
  struct Name {
    double first_start;
    double busy_before;
    double explained_before;
    /// When the known work before its first region ended.
    double explained_until;
    /// How busy the GPU was just before its first region.
    std::optional<double> share_before{};
    /// Of the reading that its first region fell into.
    double first_lag = 0;
    /// How many more of its regions could have left unseen work than could not.
    int launches = 0;
    int regions = 0;
    /// How long the GPU may be busy with the rest of the steps, where its regions may have launched nothing.
    double spare_seconds = 0;
    double longest_gap = 0;
    double last_start = first_start;
    // Each holds for any of its regions.
    bool has_flops = false;
    bool shows_flops = false;  ///< On a known stream.
    bool may_have_waited = false;
    bool is_summed_up = false;
    bool was_suspect = false;
  };
  struct Interval {
    double start;
    double last_end = start;
    double busy_seconds = 0;
    /// In which a known stream had work, or a region may have waited for its own.
    double explained_seconds = 0;
    double explained_until = start;
    std::map<std::size_t, Name> names{};  ///< By account.

    void explain(double from, double to);
  };
  /// What the known streams showed of a name's latest region.
  struct Latest {
    /// Of all its regions.
    std::uint64_t newest_side_stream = 0;
    bool had_a_new_stream = false;
    double queued_seconds = 0;
  };
  Name& name_of(const EndedRegion& region);
  /// Judges a name anew once its work shows on a new stream. Gives what `note_region` does.
  bool follow_added_streams(std::size_t account, const Sight& sight);
  /// The GPU was busy for that share of a span, or of one up to the lag earlier.
  void add_reading(double start, double end, double share, double lag);
  /// How long the GPU may have been busy since its first region, without any work that is unseen.
  [[nodiscard]] double excused_seconds(const Name& name) const;
  [[nodiscard]] double excess_of(const Name& name) const;
  [[nodiscard]] bool is_doubtful(std::size_t account, const Name& name) const;
  [[nodiscard]] const Name* young_name(std::size_t account) const;
  /// Whether there is enough to deny a young name its time.
  [[nodiscard]] bool is_suspect(std::size_t account) const;
  /// Ends the entries that are old enough, so that their names are judged anew.
  void retire_names();

  std::optional<Interval> interval_;
  double last_sample_ = 0;
  double last_share_ = 0;
  Integral activity_;
  double seen_busy_at_ = -never;
  std::set<std::size_t> affected_;
  /// Those that have had timed regions before their present entry.
  std::set<std::size_t> old_;
  std::map<std::size_t, Latest> latest_;
};

}  // namespace gpufacts::track
