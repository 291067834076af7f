#pragma once

#include "history/reader.hpp"
#include "report/html.hpp"

namespace gpufacts {

/// What charts are around.
struct ChartFocus {
  history::Second time;
  std::string host;
  /// Nothing for all that were chosen.
  std::optional<std::int64_t> gpu;
};

/// The minutes around that time: its events among these, and the readings that changed. It names the others.
Html history_charts(history::Reader& reader, const history::ChosenGpus& gpus, const ChartFocus& focus,
                    const std::vector<history::Event>& events);

}  // namespace gpufacts
