#pragma once

#include "model/snapshot.hpp"
#include "terminal/line.hpp"

// How views show whether a GPU can be had, and who has it.
namespace gpufacts {

/// The word in its colour. "in use" stands for held or busy, where the driver does not tell which.
Line availability_cell(const Gpu& gpu);
/// The same as one character.
Line availability_mark(const Gpu& gpu);
enum class MarkKey { none, explained };
/// "4 free, 1 held, 3 busy"; then the same for any instances.
Line availability_tally(const std::vector<const Gpu*>& gpus, MarkKey marks = MarkKey::none);
/// "alice, bob"; empty for GPUs that nobody has.
std::string users_of(const std::vector<const Gpu*>& gpus);
/// The fault of a faulty GPU; otherwise who has it, with the largest process.
Line holder_cell(const Gpu& gpu);

}  // namespace gpufacts
