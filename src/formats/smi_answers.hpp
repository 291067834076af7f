#pragma once

#include "formats/saved_samples.hpp"
#include "model/snapshot.hpp"

// One machine from all of nvidia-smi's answers in a file: the samples of a loop, and the output of several commands.
namespace gpufacts::smi {

/// The paste is the whole file, in which other forms of answer are looked for. It is empty for a long log. Throws a
/// bad_input Error if the answers are of different machines, or if it is unclear which GPUs one is about.
Snapshot snapshot_from_answers(const ChosenSample& sample, SavedKind kind, std::string_view paste);

}  // namespace gpufacts::smi
