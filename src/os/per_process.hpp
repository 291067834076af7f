#pragma once

#include <atomic>

namespace gpufacts {

/// Counts the forks between the first process and this one.
unsigned fork_generation();

/// The one T of this process. A forked child gets a new one, since the parent's threads, locks and driver state do
/// not survive a fork. None is ever destroyed: a thread stuck in the driver may outlive main.
template <class T>
T& per_process() {
  struct Slot {
    unsigned generation;
    Slot* inherited;  // keeps the parent's reachable, for leak checkers
    T value{};
  };
  static std::atomic<Slot*> current{nullptr};
  Slot* slot = current.load(std::memory_order_acquire);
  if (slot != nullptr && slot->generation == fork_generation()) return slot->value;
  auto* fresh = new Slot{fork_generation(), slot};
  if (current.compare_exchange_strong(slot, fresh, std::memory_order_acq_rel)) return fresh->value;
  delete fresh;
  return slot->value;
}

}  // namespace gpufacts
