#pragma once

#include <deque>

#include "base/shared.hpp"
#include "track/recording_builder.hpp"
#include "track/sampler.hpp"

namespace gpufacts::track {

/// Records several GPUs over the same span of time.
class Recorder {
 public:
  struct Options {
    Needs needs;  ///< Beyond those of every recording.
    /// How long to wait for a first sample of each GPU.
    double patience_seconds;
    /// With a start in the past, for GPUs that were found late, the time since is an outage.
    double start = never;
    /// Called on a sampler's thread with each new interval. It must own what it uses.
    std::function<void(const Gpu&, const Interval&)> listener{};
  };

  Recorder(const std::vector<Gpu>& gpus, const Options& options);

  /// In steady seconds.
  [[nodiscard]] double start() const { return start_; }
  [[nodiscard]] double seconds() const { return steady_seconds() - start_; }
  [[nodiscard]] std::shared_ptr<const Sample> latest(std::size_t place) const {
    return feeds_.at(place).subscription.latest();
  }
  /// As far as the samples reach now.
  [[nodiscard]] std::vector<Recording> so_far() const;
  /// Ends the span after these seconds, and waits at most so long for samples that cover it.
  std::vector<Recording> finish(double duration, double patience_seconds);

 private:
  struct Feed {
    Feed(const Gpu& gpu, const Needs& needs, const Options& options);
    Gpu known;
    std::shared_ptr<Shared<RecordingBuilder>> builder;
    Subscription subscription;
  };

  [[nodiscard]] Recording recording_of(const Feed& feed, RecordingBuilder builder) const;

  FieldSet fields_;
  std::deque<Feed> feeds_;
  double start_;
};

}  // namespace gpufacts::track
