#pragma once

#include <map>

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
    /// If they were busy at its start: when they were last seen idle.
    double idle_at = never;
    /// The number of the newest added stream at its start.
    std::uint64_t newest_stream = 0;
    /// And of the newest that had work at its end, if it left any work. Else 0.
    std::uint64_t newest_busy_stream = 0;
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
  void note_busy_stream(double since, double time);
  /// Gives the accounts that this sample proves to be affected.
  std::vector<std::size_t> judge(const Sample& sample);

  [[nodiscard]] bool affects(std::size_t account) const { return past_of(account).is_affected; }
  /// Whether the next samples may prove that.
  [[nodiscard]] bool may_affect(std::size_t account) const;
  /// Of a name that is too young for a proof: when the readings will show its first regions' work.
  [[nodiscard]] std::optional<double> shown_by(std::size_t account) const;
  /// Gives whether the readings so far speak against such a name. It is not doubted again until its next region ends.
  bool sum_up(std::size_t account);
  void forget(std::size_t account);

 private:
  /// A name's entry: what is known of its regions of the last ten seconds or so.
  struct Name {
    double first_start;
    double busy_before;
    double explained_before;
    /// When the known work before its first region ended.
    double explained_until;
    /// How busy the GPU was just before its first region.
    std::optional<double> share_before{};
    /// What readings that lag showed at first, which may be all of a warm-up.
    double early_excess = 0;
    /// How many more of its regions could have left unseen work than could not.
    int launches = 0;
    int regions = 0;
    /// What excuses this name alone: regions around other names', and the rest of a step where its own have no FLOPs.
    double spare_seconds = 0;
    double longest_gap = 0;
    double last_start = first_start;
    double last_end = first_start;
    // Each holds for any of its regions.
    bool has_flops = false;
    bool shows_flops = false;  ///< On a known stream.
    bool may_have_waited = false;
    bool is_summed_up = false;
    bool was_suspect = false;
  };
  struct Interval {
    double start;
    double last_start = start;
    double last_end = start;
    double busy_seconds = 0;
    /// In which a known stream had work, or a region may have waited for its own.
    double explained_seconds = 0;
    double explained_until = start;
    std::map<std::size_t, Name> names{};  ///< By account.

    void explain(double from, double to);
  };
  /// What outlasts a name's entries.
  struct Past {
    std::uint64_t newest_stream_at_first = 0;
    double most_queued_seconds = 0;
    /// It has had timed regions that the readings did not speak against.
    bool is_old = false;
    /// They spoke against its last entry, though too little for a proof.
    bool is_on_probation = false;
    bool is_affected = false;
  };
  [[nodiscard]] Past past_of(std::size_t account) const;
  Name& name_of(const EndedRegion& region);
  /// Judges a name anew once its work shows on a new stream. Gives what `note_region` does.
  bool follow_added_streams(std::size_t account, const Sight& sight);
  /// For the names that were not within it, whose regions it would explain away.
  void excuse_outer_region(const EndedRegion& region);
  /// The GPU was busy for that share of a span, or of one up to the lag earlier.
  void add_reading(double start, double end, double share, double lag);
  /// How long the GPU may have been busy since its first region, without any work that is unseen.
  [[nodiscard]] double excused_seconds(const Name& name) const;
  [[nodiscard]] double excess_of(const Name& name) const;
  [[nodiscard]] bool is_doubtful(std::size_t account, const Name& name) const;
  [[nodiscard]] const Name* young_name(std::size_t account) const;
  /// Whether there is enough to deny a young name its time.
  [[nodiscard]] bool is_suspect(std::size_t account) const;
  [[nodiscard]] bool has_an_excess(const Name& name) const;
  [[nodiscard]] bool is_proved(const Name& name) const;
  /// Brings a name's past up to date with the readings. Gives whether its entry ends, so that it is judged anew.
  bool review(std::size_t account, const Name& name);
  [[nodiscard]] bool is_over(std::size_t account, const Name& name) const;

  std::optional<Interval> interval_;
  double last_sample_ = 0;
  double last_share_ = 0;
  Integral activity_;
  double seen_busy_since_ = -never;
  double seen_busy_at_ = -never;
  std::map<std::size_t, Past> pasts_;  ///< By account.
};

}  // namespace gpufacts::track
