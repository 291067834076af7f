#pragma once

#include "analysis/health/rules.hpp"
#include "model/load_test.hpp"

namespace gpufacts::health {

/// The snapshots are from before and after the test.
std::vector<Check> judge_load(const bench::LoadTest& test, const Snapshot& before, const Snapshot& after);
/// Whether every GPU went through every stage, or failed in one.
bool ran_to_its_end(const bench::LoadTest& test);

}  // namespace gpufacts::health
