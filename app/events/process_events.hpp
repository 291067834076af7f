#pragma once

#include <set>

#include "history/event.hpp"

namespace gpufacts::events {

/// Follows the processes of one GPU from moment to moment: their start, their end, and their holding it without work.
class ProcessEvents {
 public:
  explicit ProcessEvents(double idle_after_seconds) : idle_after_seconds_(idle_after_seconds) {}

  void see(const history::Moment& moment, const Gpu& gpu, std::vector<history::Event>& events);
  /// Tells the final lengths of the spells that are still open.
  void finish(std::vector<history::Event>& events);
  /// Those that compute now or did in the last seconds, since a process may die of an error before that is told.
  [[nodiscard]] std::vector<Process> recent(double clock) const;

 private:
  struct Known {
    Process process;  ///< With the last value that each reading had.
    history::Event start;
    double first_seen;
    double last_seen;
    bool was_there_before;
    std::optional<double> most_memory{};
    std::optional<double> memory_was_full_at{};
    std::optional<history::Event> idle_spell{};
    double spell_told_at = 0;
    bool is_spell_told = false;  ///< With its present length.
  };

  void see_process(const history::Moment& moment, const Gpu& gpu, const Gpu& part, const Process& process,
                   std::vector<history::Event>& events);
  void see_idleness(const history::Moment& moment, const Gpu& gpu, const Process& process, Known& known,
                    std::vector<history::Event>& events) const;
  static void end_idle_spell(Known& known, std::vector<history::Event>& events);
  void end(const history::Moment& moment, const Gpu& gpu, Known known, std::vector<history::Event>& events);

  double idle_after_seconds_;
  bool has_seen_a_list_ = false;
  std::map<std::int64_t, Known> running_;
  std::vector<Known> ended_;
  std::set<std::pair<std::string, std::string>> working_;  // users and their jobs
};

}  // namespace gpufacts::events
