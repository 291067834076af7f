#pragma once

#include "history/event_list.hpp"
#include "model/selection.hpp"

namespace gpufacts {

/// A history that has the samples behind a list's events.
struct ChartSource {
  std::string path;
  /// As the list calls it.
  std::string host;
  history::Period extent;
};

/// The post-mortem, charts around the gravest events or else around the time, and the events.
std::string history_report(const history::EventList& list, const std::vector<ChartSource>& sources,
                           const Selection& gpus, std::optional<WallTime> at);

}  // namespace gpufacts
