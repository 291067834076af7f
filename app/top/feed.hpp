#pragma once

#include "top/choices.hpp"

namespace gpufacts::top {

/// Where the scene comes from.
class Feed {
 public:
  virtual ~Feed() = default;
  /// Brings in what is newest. It does not wait.
  virtual void refresh(Scene& scene) = 0;
  /// Until the deadline, a key or a signal. True if something has happened that should be shown at once.
  virtual bool wait(Deadline deadline) = 0;
  virtual void set_interval(double seconds) = 0;
  /// Only a replay can. It may change what is chosen, and leave a message.
  virtual void move(const Move& /*where*/, Scene& /*scene*/, Choices& /*choices*/) {}
};

}  // namespace gpufacts::top
