#pragma once

#include <set>

#include "history/event.hpp"

namespace gpufacts::events {

/// What is still to be written. It takes bounded memory, however long writing fails.
class Backlog {
 public:
  /// Beyond this, the least grave events are dropped, and of those the newest.
  static constexpr std::size_t most_events = 5000;

  void add(history::Moment moment) { moments_.push_back(std::move(moment)); }
  /// Replaces an earlier version of it.
  void add(const history::Event& event);
  void add(Backlog later);
  /// The older moments become a gap with this cause.
  void keep_newest_moments(std::size_t count, const std::string& gap_cause);

  [[nodiscard]] const std::vector<history::Moment>& moments() const { return moments_; }
  /// With one that tells what was dropped, if anything was.
  [[nodiscard]] std::vector<history::Event> events() const;

 private:
  static constexpr std::size_t severity_count = history::severity_names.size();
  void count_as_dropped(const history::Event& event);

  std::vector<history::Moment> moments_;
  std::array<std::map<history::Event::Key, history::Event>, severity_count> events_;
  std::array<std::size_t, severity_count> dropped_{};
  std::optional<WallTime> first_drop_;
  std::set<history::Event::Key> dropped_spells_;  // which are told again and again, and count once
};

/// Says when to write, from the moments and events alone.
class WriteSchedule {
 public:
  static constexpr int seconds_between_writes = 5;

  /// True for the first moment, for every fifth, and when a warning or a failure is news, since the machine may not
  /// outlast that.
  bool is_due_after(const history::Moment& moment, const std::vector<history::Event>& events);

 private:
  int seconds_until_due_ = 0;
  std::map<std::pair<history::Event::Key, history::Severity>, double> alarms_;  // with when each was last told
};

}  // namespace gpufacts::events
