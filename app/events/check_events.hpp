#pragma once

#include "history/event.hpp"

namespace gpufacts::events {

/// Tells when a check begins to warn or to fail, for how long it does, and when it passes again.
class CheckEvents {
 public:
  void see(const history::Moment& moment, const std::vector<health::Check>& checks,
           std::vector<history::Event>& events);

 private:
  struct Alarm {
    history::Event event;
    double start;
  };
  std::map<std::pair<std::optional<std::int64_t>, std::string>, Alarm> alarms_;
};

/// A file has one reading and no kernel log, so some rules skip it. Those get the alarm that was recorded, if any.
/// One of the kernel's log that began before `since` is left out.
std::vector<health::Check> with_recorded_alarms(std::vector<health::Check> checks,
                                                const std::vector<history::Event>& alarms,
                                                std::optional<WallTime> since);

}  // namespace gpufacts::events
