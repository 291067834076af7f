#pragma once

#include "history/reader.hpp"

namespace gpufacts {

/// The events, and timelines around the given time, or else around the gravest of them.
std::string history_report(history::Reader& reader, const history::ChosenGpus& gpus,
                           const std::vector<history::Event>& events, std::optional<WallTime> at);

}  // namespace gpufacts
