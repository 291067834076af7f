#pragma once

#include <optional>

#include "base/time.hpp"
#include "formats/saved_document.hpp"

namespace gpufacts {

struct SampleCounts {
  /// With none, one that is cut off was read as far as it goes.
  std::size_t whole = 1;
  std::size_t cut_off = 0;
};

struct ChosenSample {
  SavedDocument document;
  SampleCounts counts;
};

/// Of several, the one that was current at that time, or by default the last. Throws a bad_input Error if they are of
/// different machines, or if the log does not cover the time.
ChosenSample choose_sample(const SavedText& file, std::optional<WallTime> at);

}  // namespace gpufacts
