#pragma once

#include <string_view>

#include "model/snapshot.hpp"

// What nvidia-smi prints in place of an answer.
namespace gpufacts::smi {

/// Its message that the driver does not work, if the text has one.
std::optional<Problem> driver_problem_in(std::string_view text);
/// The GPUs that it says it could not open, each with its address and fault.
std::vector<Gpu> unreachable_gpus_in(std::string_view text);
/// Adds those of the GPUs whose address is new. All are then numbered in the order of the bus, as the driver does.
void add_unlisted_gpus(Snapshot& snapshot, std::vector<Gpu> gpus);

}  // namespace gpufacts::smi
