#pragma once

#include "history/event_list.hpp"
#include "history/incidents.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

/// An incident in words, for the terminal and for the report.
struct IncidentText {
  /// "node07 GPUs 0-3", without what does not apply.
  std::string place;
  std::string account;
  /// What came with it and after it.
  std::vector<std::string> details;
};

IncidentText text_of(const history::Incident& incident, bool names_hosts);
/// "1 failure and 2 warnings on node7."
std::string headline_of(const history::PostMortem& found, const history::EventList& list);
/// "Routine: 140 processes started, ..."; empty where there was none.
std::string routine_of(const history::PostMortem& found);

Page post_mortem_view(const history::EventList& list, int columns);

}  // namespace gpufacts
