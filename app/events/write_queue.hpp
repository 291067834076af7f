#pragma once

#include <memory>

#include "history/event.hpp"
#include "history/retention.hpp"
#include "model/live_host.hpp"

namespace gpufacts::events {

/// Writes a history on a thread of its own, so that no disk and no lock can hold up the caller. After a failure it
/// tries again each second, and says on standard error when recording stops and goes on.
class WriteQueue {
 public:
  /// Throws a bad_input Error for a file that waiting would not make writable.
  WriteQueue(std::string path, history::Retention retention, std::optional<WallTime> since);

  /// Those that the file held from this boot, and from `since` on. None until the file could be read.
  [[nodiscard]] std::vector<EarlierFailure> earlier_failures() const;
  void add(history::Moment moment, const std::vector<history::Event>& events);
  /// Writes the rest with these, and waits a few seconds for that.
  void finish(const std::vector<history::Event>& events = {});

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace gpufacts::events
