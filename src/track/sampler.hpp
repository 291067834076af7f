#pragma once

#include <functional>
#include <memory>

#include "os/worker.hpp"
#include "track/instruments.hpp"

namespace gpufacts::track {

/// The timelines behind a sample. They can be read only during the call that passes them.
struct History {
  const Timeline& energy;
  const Timeline& throttling;
};

/// Runs on the sampler's thread after each sample, and must be quick.
using Listener = std::function<void(const Sample&, const History&)>;

class Sampler;

/// A share in the one thread that samples a GPU for this process. The thread ends with its last subscription.
class Subscription {
 public:
  /// The listener must own what it uses: a last call may still be running after the subscription has ended.
  Subscription(unsigned gpu_index, const Needs& needs, Listener listener = {});
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription();

  /// Null before the first sample. No call here waits for the driver but those that say so.
  [[nodiscard]] std::shared_ptr<const Sample> latest() const;
  /// Asks for a sample at once, and waits for it until the deadline. Null if none came.
  [[nodiscard]] std::shared_ptr<const Sample> fresh(Deadline deadline) const;
  /// Waits until the deadline for a sample whose energy reaches this time. Null if none came.
  [[nodiscard]] std::shared_ptr<const Sample> covering(double time, Deadline deadline) const;
  void change(const Needs& needs);

 private:
  std::shared_ptr<Sampler> sampler_;
  std::uint64_t id_;
};

/// Whether a sample is so old that the driver must be stuck.
bool is_stale(const Sample& sample, double now);

}  // namespace gpufacts::track
