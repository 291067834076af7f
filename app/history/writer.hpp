#pragma once

#include <span>

#include "history/event.hpp"
#include "history/facts.hpp"
#include "history/recordings.hpp"
#include "history/retention.hpp"
#include "history/sample_writer.hpp"
#include "os/descriptor.hpp"

namespace gpufacts::history {

/// Adds to a history. After any of its calls has thrown, it must be replaced by a new one.
class Writer {
 public:
  /// Makes the file if there is none. What waiting cannot cure throws a bad_input Error: a path that cannot be written,
  /// a file that is not ours, or one that has another writer.
  Writer(std::string path, Retention retention);

  /// Stores all of it or nothing.
  void write(std::span<const Moment> moments, std::span<const Event> events);
  /// Makes what was written outlast a crash of the machine, and a copy of the one file complete. If it fails, that is
  /// still stored, and must not be written again.
  void sync();
  void finish();
  [[nodiscard]] std::optional<Second> last_second() { return last_recorded(database_); }
  /// Whether the size cap has made it remove something early.
  [[nodiscard]] bool has_met_the_cap() const { return has_met_the_cap_; }
  [[nodiscard]] bool has_lost_its_file() const { return database_.has_moved(); }

 private:
  void keep_within_the_cap(Second now);

  std::string path_;
  Retention retention_;
  Descriptor lock_;  // outlives the database, since closing any descriptor of a file ends SQLite's locks on it
  Database database_;
  RecordingWriter recordings_;
  FactWriter facts_;
  SampleWriter samples_;
  bool has_met_the_cap_ = false;
};

}  // namespace gpufacts::history
