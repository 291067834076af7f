#include "history/writer.hpp"

#include "history/event_table.hpp"
#include "history/history_file.hpp"
#include "history/usage_table.hpp"
#include "os/private_file.hpp"

namespace gpufacts::history {

Writer::Writer(std::string path, Retention retention)
    : path_(std::move(path)),
      retention_(retention),
      lock_(claim_private_file(path_)),
      database_(open_for_writing(path_)) {}

void Writer::keep_within_the_cap(Second now) {
  database_.run("BEGIN IMMEDIATE");
  has_met_the_cap_ |= prune(database_, retention_, now);
  database_.run("COMMIT");
  // Free pages are used again, so a file has to shrink only when its cap was lowered.
  const std::int64_t tolerated = (room_for_data(retention_) + retention_.most_bytes) / 2;
  if (bytes_in_file(database_) > tolerated) database_.run("VACUUM");
  const auto fits = [&] { return bytes_in_file(database_) + log_size(path_) <= retention_.most_bytes; };
  if (!fits()) database_.run("PRAGMA wal_checkpoint(TRUNCATE)");
  if (!fits())
    throw Error(ErrorCode::failed,
                "the size cap is reached, and old data cannot be removed while another program reads it");
}

void Writer::write(std::span<const Moment> moments, std::span<const Event> events) {
  if (!moments.empty()) keep_within_the_cap(moments.front().second());
  database_.run("BEGIN IMMEDIATE");
  for (const Moment& moment : moments) {
    if (!recordings_.add(database_, moment)) continue;
    facts_.add(database_, moment);
    samples_.add(database_, moment);
    add_usage(database_, moment);
  }
  samples_.roll_up(database_);
  for (const Event& event : events) store(database_, event);
  database_.run("COMMIT");
}

void Writer::sync() { database_.run("PRAGMA wal_checkpoint(PASSIVE)"); }

void Writer::finish() {
  recordings_.stop(database_);
  close_log(database_);
}

}  // namespace gpufacts::history
