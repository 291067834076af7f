#pragma once

#include <functional>
#include <set>

#include "model/recording.hpp"
#include "track/timeline.hpp"

namespace gpufacts::track {

/// Turns one GPU's samples into a Recording, in bounded memory. Times are on the samples' clock.
class RecordingBuilder {
 public:
  using OwnerOf = std::function<SeenProcess::Owner(const Process&, bool was_there_before)>;

  /// Samples from before the start tell what was there already. Gives the interval that it adds, if any.
  std::optional<Interval> add(const std::shared_ptr<const Sample>& sample, const Timeline& energy,
                              const OwnerOf& owner_of);
  void start(double time) { start_ = time; }
  void stop(double time) { stop_ = time; }
  /// Whether samples and their energy reach the stop.
  [[nodiscard]] bool is_complete() const { return previous_ && previous_->energy.until >= stop_; }
  /// Time that no sample has reached counts as a hang. The given sample stands in if none came at all.
  Recording finish(const Sample& silence) &&;

 private:
  std::optional<Interval> add_hang_at_start(Sample first);
  std::optional<Interval> add_interval(const Sample& from, const Sample& to);
  void add_outages(const Sample& sample, const Interval& interval);
  void add_power(const Sample& sample, const Timeline& energy);
  void note_processes(const Gpu& gpu, const OwnerOf& owner_of);
  void append(const Interval& interval);
  void append(const PowerStep& step);

  Recording recording_;
  std::shared_ptr<const Sample> previous_;
  double start_ = never;
  double stop_ = never;
  Integral energy_;
  std::vector<SeenProcess> processes_;
  std::set<std::string_view> sources_that_worked_;
  std::set<std::size_t> ongoing_outages_;  // places in the recording's
  double shortest_interval_ = 0;
  double shortest_step_ = 0;
};

}  // namespace gpufacts::track
