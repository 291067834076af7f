#include "history/small_steps.hpp"

#include <algorithm>

#include "os/file_system.hpp"

namespace gpufacts::history {
namespace {

/// Each flushes the disk three times, so this takes about two seconds on a hard disk.
constexpr int most_steps_in_a_row = 64;
/// A step may overshoot by twice its size, and must leave room for others.
constexpr std::int64_t free_bytes_for_each_of_a_step = 4;
constexpr std::int64_t usual_page_size = 4096;

}  // namespace

std::int64_t SmallSteps::step_that_fits(const LiveFile& file) {
  const std::optional<std::int64_t> room = free_bytes_beside(file.handle());
  return room ? std::clamp(*room / free_bytes_for_each_of_a_step, least_step_bytes, step_bytes) : step_bytes;
}

SmallSteps::SmallSteps(LiveFile& file, std::int64_t bytes) : file_(file), bytes_(bytes) { begin_step(); }

std::int64_t SmallSteps::pages() const { return std::max<std::int64_t>(bytes_ / usual_page_size, 1); }

void SmallSteps::begin_step() {
  log_size_before_ = file_.log_size();
  file_.database().run("BEGIN IMMEDIATE");
}

void SmallSteps::end_step_if_due() {
  file_.database().spill();
  if (is_held_up_ || file_.log_size() - log_size_before_ < bytes_) return;
  finish();
  is_held_up_ = !file_.empty_log();
  ++steps_taken_;
  begin_step();
}

bool SmallSteps::may_go_on() const { return !is_held_up_ && steps_taken_ < most_steps_in_a_row; }

void SmallSteps::finish() { file_.database().run("COMMIT"); }

}  // namespace gpufacts::history
