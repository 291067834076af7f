#pragma once

#include "analysis/health/check.hpp"
#include "model/snapshot.hpp"

// A host that passes every check may still lack what all the others have.
namespace gpufacts::health {

inline constexpr std::string_view peers_check_id = "peers";

Outline outline_of(const Snapshot& machine);
/// Adds a check to each machine that has peers. Gives those that differ again, each with that check alone.
std::vector<MachineChecks> compare_with_peers(std::vector<MachineChecks>& machines,
                                              const std::vector<std::string>& ignored);

}  // namespace gpufacts::health
