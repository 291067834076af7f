#pragma once

#include "history/database.hpp"
#include "history/event.hpp"

// The unbroken runs of seconds that a file holds, and the gaps between them.
namespace gpufacts::history {

class RecordingWriter {
 public:
  /// Counts the moment's second as recorded, and stores an event for any gap before it. False where the clock has
  /// gone back to a second that the file already has.
  bool add(Database& database, const Moment& moment);
  /// Notes that the recorder ended on request.
  void stop(Database& database) const;

 private:
  /// A recorder that started before the file's last second. A step forward is then taken to correct its clock.
  struct EarlyStart {
    /// From the file's end to the start, with the steps since. Its length is negative until they make up for the error.
    Period outage;
    double clock;
    Second steps = 0;
  };
  void skip(Database& database, Second time);
  void follow_early_start(Database& database, const Moment& moment);

  std::optional<Second> last_second_;
  std::optional<std::int64_t> id_;
  Second clock_step_ = 0;             // since the last second that was recorded
  std::optional<Event> clock_event_;  // while seconds are skipped
  std::optional<EarlyStart> early_start_;
};

/// From the earliest second to the latest, without what a clock that was corrected since has left in the future.
/// Nothing for a file without any.
std::optional<Period> recorded_extent(Database& database, Second now);
/// The same with all that is dated in the future.
Period whole_extent(Database& database);
/// Each unbroken run, with the earliest first.
std::vector<Period> recorded_periods(Database& database);
/// How much of the period never passed, because a wrong clock jumped over it.
Second seconds_skipped_in(Database& database, Period period);
/// The one that was written last, which a wrong clock may have put before others.
std::optional<Second> last_recorded(Database& database);
std::optional<Second> recorded_up_to(Database& database, Second time);
std::optional<Second> recorded_from(Database& database, Second time);

}  // namespace gpufacts::history
