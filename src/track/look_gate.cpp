#include "track/look_gate.hpp"

#include "os/per_process.hpp"

namespace gpufacts::track {

LookGate& LookGate::of_this_process() { return per_process<LookGate>(); }

std::shared_lock<std::shared_mutex> LookGate::try_to_look() {
  std::shared_lock look(looks_);
  if (pauses_ > 0) look.unlock();
  return look;
}

void LookGate::pause() {
  ++pauses_;
  const std::unique_lock after_all_looks = hold_up_looks();
}

void LookGate::resume() {
  const std::unique_lock lock = hold_up_looks();
  if (pauses_ > 0) --pauses_;
}

}  // namespace gpufacts::track
