#pragma once

#include "history/reader.hpp"
#include "model/redact.hpp"

namespace gpufacts {

/// The events, and timelines around the given time, or else around the most serious of them. The redactor is for
/// what it reads itself.
std::string history_report(history::Reader& reader, const history::ChosenGpus& gpus,
                           const std::vector<history::Event>& events, std::optional<WallTime> at, Redactor& redactor);

}  // namespace gpufacts
