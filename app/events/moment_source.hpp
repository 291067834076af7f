#pragma once

#include "collect/host_load.hpp"
#include "history/moment.hpp"
#include "model/live_host.hpp"
#include "model/sample.hpp"
#include "os/worker.hpp"
#include "track/needs.hpp"

namespace gpufacts::events {

/// What a sampler must read for moments, beside what the metrics need.
track::Needs moment_needs();

/// Joins the newest samples with what is read seldom, once for each second of the wall clock.
class MomentSource {
 public:
  /// With a request, moments also hold all that it reads of the machine and that does not move.
  explicit MomentSource(std::optional<Request> description);

  /// Nothing while the clock still shows the second of the last one. It never waits for the driver.
  std::optional<history::Moment> take(const std::vector<LiveGpu>& gpus, const LiveHost& host);

 private:
  struct Clocks {
    WallTime wall;
    double steady;
    /// Unlike the steady clock, it runs on while the machine sleeps.
    std::optional<double> uptime;
  };
  static void explain_gap(history::Moment& moment, const Clocks& before, const Clocks& now);
  void take_in(Snapshot description);
  void refresh_description(const std::vector<LiveGpu>& gpus);

  std::optional<Request> request_;
  Snapshot description_;
  double described_at_ = steady_seconds();
  std::ptrdiff_t most_answering_ = 0;
  std::optional<Job<Snapshot>> job_;
  HostLoad host_load_ = HostLoad::begun();
  std::optional<Clocks> last_time_;
};

/// Asks for every field that takes neither CUDA nor a sampler with these needs.
Request description_request(Request chosen, const track::Needs& sampled);

}  // namespace gpufacts::events
