#pragma once

#include <memory>
#include <optional>

#include "base/time.hpp"
#include "formats/saved_input.hpp"

namespace gpufacts {

struct SampleCounts {
  /// With none, one that is cut off was read as far as it goes.
  std::size_t whole = 1;
  std::size_t cut_off = 0;
};

struct KeptDocument {
  SavedDocument document;
  /// The part of the file that the document lies in.
  std::shared_ptr<const std::string> text;
};

struct Sampled : KeptDocument {
  /// An earlier answer to the same command, where that had more GPUs.
  std::optional<KeptDocument> with_more_gpus{};
};

struct ChosenSample : Sampled {
  /// The last answer to each of the commands that were pasted before its own.
  std::vector<Sampled> of_earlier_commands{};
  SampleCounts counts{};
};

[[noreturn]] void refuse_different_machines();
/// Of several, the one that was current at that time, or by default the last. It reads the file to its end, and keeps
/// only a few parts of it. Throws a bad_input Error if the samples are of different machines, or if the log does not
/// cover the time.
ChosenSample choose_sample(SavedInput& file, std::optional<WallTime> at);

}  // namespace gpufacts
