#pragma once

#include <deque>

#include "track/sampler.hpp"

namespace gpufacts::track {

/// A GPU as it was last seen.
struct LiveGpu {
  std::shared_ptr<const Sample> sample;
  /// The sample's fields. Those of a stale GPU that move have given way to "timed out".
  Gpu gpu;
  double age = 0;
  bool is_stale = false;
  /// The sample before, and one from up to a minute ago.
  std::shared_ptr<const Sample> previous{};
  std::shared_ptr<const Sample> oldest{};
};

/// Keeps the GPUs of a snapshot sampled, for views that must never wait for the driver.
class Monitor {
 public:
  /// The snapshot's readings stand in for fields that a sample lacks, such as the UUID of a GPU that has since hung.
  Monitor(const Snapshot& known, const Needs& needs);

  /// Waits at most a second for samples with rates in them.
  void warm_up() const;
  void set_interval(double seconds);
  [[nodiscard]] std::vector<LiveGpu> look() const;

 private:
  struct Recent {
    std::shared_ptr<const Sample> newest, previous;
    std::deque<std::shared_ptr<const Sample>> spaced;
    void add(const Sample& sample);
  };
  struct Watched {
    Watched(const Gpu& gpu, const Needs& needs);
    Gpu known;
    std::shared_ptr<const Sample> silence;
    std::shared_ptr<Shared<Recent>> recent = std::make_shared<Shared<Recent>>();
    Subscription subscription;
  };

  Needs needs_;
  std::deque<Watched> watched_;
};

}  // namespace gpufacts::track
