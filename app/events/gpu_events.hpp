#pragma once

#include "history/event.hpp"
#include "model/sample.hpp"

namespace gpufacts::events {

/// Follows one GPU from moment to moment: its loss and return, spells of throttling, full memory and a stuck job.
class GpuEvents {
 public:
  void see(const history::Moment& moment, const Gpu& gpu, std::vector<history::Event>& events);
  void see_stuck_job(const history::Moment& moment, const LiveGpu& live, std::vector<history::Event>& events);

 private:
  /// Something that lasts, with short breaks.
  struct Episode {
    history::Event event;
    double start;
    double last_seen;
    int seconds_seen = 0;
  };
  /// Starts or extends the spell with this id and subject.
  Episode& extend(const history::Moment& moment, const Gpu& gpu, std::string_view id, std::string_view subject = {});
  void see_loss(const history::Moment& moment, const Gpu& gpu, std::vector<history::Event>& events);
  void see_throttling(const history::Moment& moment, const Gpu& gpu, std::vector<history::Event>& events);
  void see_memory(const history::Moment& moment, const Gpu& gpu, const Gpu& part, std::vector<history::Event>& events);

  std::map<std::pair<std::string, std::string>, Episode> spells_;
  std::map<std::string, double> fullest_;  // by the subject of its spell
};

/// The share of its memory that is taken, the driver's own part included.
Reading<double> memory_fill(const Gpu& part);
/// From here up, memory counts as full.
inline constexpr double full_memory_share = 0.97;

}  // namespace gpufacts::events
