#include "inject/gate.hpp"

namespace gpufacts::inject {
namespace {

constexpr std::uint64_t closed_flag = 1ULL << 63U;
/// The last call to leave then closes the gate, before the next can enter.
constexpr std::uint64_t wanted_flag = 1ULL << 62U;

// Where the calls of several threads always overlap, new ones are held back until those inside have left. One of those
// may be waiting for a call that we hold, so a hold is short, and all of them take only a small share of the time.
constexpr double longest_hold_seconds = 0.064;
constexpr double held_share_of_time = 0.01;
/// Should CUPTI ever need something that a waiting thread has, that thread goes on instead of hanging the program.
/// The time is counted in short waits, so that a process which was stopped has used up only one.
constexpr std::chrono::milliseconds wait_at_the_gate{10};
constexpr int most_waits_at_the_gate = 1000;

thread_local int call_depth = 0;
thread_local Gate::Call outermost_call{};

}  // namespace

bool Gate::enter(Call call) {
  if (is_removed_ || call_depth++ > 0) return false;
  outermost_call = call;
  const auto unit = static_cast<std::uint64_t>(call);
  for (std::uint64_t state = state_; (state & closed_flag) == 0;) {
    if (state_.compare_exchange_weak(state, state + unit)) return true;
  }
  std::unique_lock lock(mutex_);
  for (int waits = 0; (state_ & closed_flag) != 0 && waits < most_waits_at_the_gate; ++waits) {
    has_opened_.wait_for(lock, wait_at_the_gate);
  }
  // Closing takes the mutex, so an open gate stays so until this call counts.
  state_ += unit;
  return true;
}

bool Gate::leave() {
  // The call that loads us began before there was a gate.
  if (is_removed_ || call_depth == 0 || --call_depth > 0) return false;
  if (((state_ -= static_cast<std::uint64_t>(outermost_call)) & wanted_flag) != 0) {
    const std::lock_guard lock(mutex_);
    if ((state_ & wanted_flag) != 0 && close_if_clear()) has_closed_.notify_one();
  }
  return true;
}

bool Gate::close_if_clear() {
  for (std::uint64_t state = state_; (state & static_cast<std::uint64_t>(awaited_)) == 0;) {
    if (state_.compare_exchange_weak(state, state | closed_flag)) return true;
  }
  return false;
}

bool Gate::close(Without calls, Deadline deadline) {
  std::unique_lock lock(mutex_);
  const auto is_clear = [&] { return close_if_clear(); };
  awaited_ = calls;
  state_ |= wanted_flag;
  bool has_closed = has_closed_.wait_until(lock, deadline, is_clear);
  if (const double start = steady_seconds(); !has_closed && start >= next_hold_) {
    state_ |= closed_flag;
    has_closed = has_closed_.wait_until(lock, deadline_in(hold_seconds_), is_clear);
    next_hold_ = start + std::min(steady_seconds() - start, hold_seconds_) / held_share_of_time;
    hold_seconds_ = has_closed ? shortest_hold_seconds : std::min(2 * hold_seconds_, longest_hold_seconds);
  }
  state_ &= ~wanted_flag;
  return has_closed;
}

void Gate::open() {
  const std::lock_guard lock(mutex_);
  state_ &= ~closed_flag;
  has_opened_.notify_all();
}

bool Gate::run_closed(Without calls, Deadline deadline, const std::function<void()>& action) {
  const bool has_closed = !is_removed_ && close(calls, deadline);
  // The action's own calls pass as nested ones.
  ++call_depth;
  try {
    if (has_closed) action();
  } catch (const std::exception&) {
    // Out of memory. The gate must open all the same.
  }
  --call_depth;
  open();
  return has_closed;
}

}  // namespace gpufacts::inject
