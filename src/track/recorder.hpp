#pragma once

#include <deque>

#include "base/shared.hpp"
#include "track/recording_builder.hpp"
#include "track/sampler.hpp"

namespace gpufacts::track {

/// Records several GPUs over the same span of time.
class Recorder {
 public:
  /// Waits for a first sample of each, at most this long, and then starts. It adds what every recording needs.
  /// With a start in the past, for GPUs that were found late, it does not wait, and the time since is an outage.
  Recorder(const std::vector<Gpu>& gpus, Needs needs, double patience_seconds, double start = never);

  /// In steady seconds.
  [[nodiscard]] double start() const { return start_; }
  [[nodiscard]] double seconds() const { return steady_seconds() - start_; }
  [[nodiscard]] std::shared_ptr<const Sample> latest(std::size_t place) const {
    return feeds_.at(place).subscription.latest();
  }
  /// Ends the span after these seconds, and waits at most so long for samples that cover it.
  std::vector<Recording> finish(double duration, double patience_seconds);

 private:
  struct Feed {
    Feed(const Gpu& gpu, const Needs& needs, double start);
    Gpu known;
    std::shared_ptr<Shared<RecordingBuilder>> builder;
    Subscription subscription;
  };

  FieldSet fields_;
  std::deque<Feed> feeds_;
  double start_;
};

}  // namespace gpufacts::track
