#pragma once

#include <span>

#include "history/earlier_failures.hpp"
#include "history/event.hpp"
#include "history/facts.hpp"
#include "history/live_file.hpp"
#include "history/recordings.hpp"
#include "history/retention.hpp"
#include "history/sample_writer.hpp"

namespace gpufacts::history {

/// Adds to a history. It outlasts any failure, and goes on in a new file when another program takes its own away.
class Writer {
 public:
  /// Makes the file if there is none. What waiting cannot cure throws a bad_input Error: a path that cannot be written,
  /// a network file system, a file that is not ours, or one that has another writer.
  Writer(const std::string& path, Retention retention);

  /// Stores all of it or nothing, and flushes that to the disk.
  void write(std::span<const Moment> moments, std::span<const Event> events);
  /// Copies the log into the file, so that a copy of that one file is complete. If it fails, what was written is still
  /// stored, and must not be written again.
  void sync();
  /// It must be the last call.
  void finish();
  [[nodiscard]] std::optional<Second> last_second() { return last_recorded(file_.database()); }
  [[nodiscard]] std::vector<EarlierFailure> earlier_failures(std::optional<WallTime> since) {
    return failures_in_this_boot(file_.database(), since);
  }
  /// Whether the size cap has made it remove something early.
  [[nodiscard]] bool has_met_the_cap() const { return has_met_the_cap_; }
  /// Whether it has more to remove, which the next write goes on with.
  [[nodiscard]] bool is_shrinking() const { return is_shrinking_; }
  /// What other programs have done to the file since the last call.
  std::vector<FileLoss> take_losses() { return std::exchange(losses_, {}); }

 private:
  /// What was written since the log was last copied whole, and what a copy of the file alone therefore lacks.
  struct OnlyInTheLog {
    Second seconds = 0;
    std::map<Event::Key, Event> events;
  };

  bool renew_if_lost();
  [[nodiscard]] bool is_too_long();
  void keep_log_within_the_cap();
  void remove_and_shrink(const Moment& moment, std::int64_t step_bytes);
  void keep_within_the_cap(const Moment& moment);
  void add(std::span<const Moment> moments, std::span<const Event> events);
  void add_or_roll_back(std::span<const Moment> moments, std::span<const Event> events);

  Retention retention_;
  LiveFile file_;
  RecordingWriter recordings_;
  FactWriter facts_;
  SampleWriter samples_;
  OnlyInTheLog only_in_the_log_;
  std::vector<FileLoss> losses_;
  std::optional<FileLoss> unrecorded_loss_;
  bool has_met_the_cap_ = false;
  bool is_shrinking_ = false;
  double next_rewrite_ = -never;  // on the moments' steady clock
};

}  // namespace gpufacts::history
