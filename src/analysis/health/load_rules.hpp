#pragma once

#include "analysis/health/rules.hpp"
#include "model/load_test.hpp"

namespace gpufacts::health {

inline constexpr auto load_check_ids = std::to_array<std::string_view>(
    {"load", "load.rdma", "load.benchmarks", "load.memory", "load.sustained", "load.sms", "load.siblings", "load.xid",
     "load.ecc", "load.replays", "load.pcie_errors", "load.nvlink", "load.pcie", "load.clocks", "load.throttling"});

inline constexpr std::string_view sustained_load = "the sustained load";
/// Each of a GPU's own rates, by its title, as a share of what the other GPUs of its model reach.
std::map<std::string, double> shares_of_siblings(const bench::LoadedGpu& gpu, const bench::LoadTest& test);
Verdict verdict_on_share(double share_of_siblings);

/// The snapshots are from before and after the test.
std::vector<Check> judge_load(const bench::LoadTest& test, const Snapshot& before, const Snapshot& after);
/// Whether every GPU went through every stage, or failed in one.
bool ran_to_its_end(const bench::LoadTest& test);

}  // namespace gpufacts::health
