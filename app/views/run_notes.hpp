#pragma once

#include "model/run.hpp"

// What a run's text and report say of its hosts, GPUs and problems, in few words however many there are.
namespace gpufacts {

/// Whether it has so many GPUs or processes that only a condensed answer fits a screen.
bool is_large_job(const Run& run);

/// A sentence for each reason to leave GPUs out, and in a job for each host. Many of either share one.
std::vector<std::string> notes_on_gpus(const Run& run);
/// "GPU 517 (GPU 5 of node064)"
std::string gpu_with_its_host(const RunGpu& gpu);

std::vector<Problem> outages_of(const Run& run);
/// One of those with the same id and advice stands for them all.
std::vector<Problem> in_brief(const std::vector<Problem>& problems);

}  // namespace gpufacts
