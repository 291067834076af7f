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
  Recorder(const std::vector<Gpu>& gpus, Needs needs, double patience_seconds);

  [[nodiscard]] double seconds() const { return steady_seconds() - start_; }
  [[nodiscard]] std::shared_ptr<const Sample> latest(std::size_t place) const {
    return feeds_.at(place).subscription.latest();
  }
  /// Ends the span after these seconds, and waits at most so long for samples that cover it.
  std::vector<Recording> finish(double duration, double patience_seconds);

 private:
  struct Feed {
    Feed(const Gpu& gpu, const Needs& needs);
    Gpu known;
    std::shared_ptr<Shared<RecordingBuilder>> builder = std::make_shared<Shared<RecordingBuilder>>();
    Subscription subscription;
  };

  FieldSet fields_;
  std::deque<Feed> feeds_;
  double start_ = 0;
};

}  // namespace gpufacts::track
