#pragma once

#include <string_view>

#include "model/snapshot.hpp"

// What nvidia-smi prints in place of an answer.
namespace gpufacts::smi {

inline constexpr std::string_view cannot_open_a_gpu = "Unable to determine the device handle for ";
inline constexpr std::string_view cannot_reach_the_driver = "NVIDIA-SMI has failed";
inline constexpr std::string_view cannot_start_nvml = "Failed to initialize NVML";
inline constexpr std::string_view finds_no_gpu = "No devices were found";
inline constexpr std::string_view lacks_its_library = "NVIDIA-SMI couldn't find libnvidia-ml.so";
inline constexpr std::array failure_openings{cannot_open_a_gpu, cannot_reach_the_driver, cannot_start_nvml,
                                             finds_no_gpu, lacks_its_library};

bool has_a_failure(std::string_view text);
/// The GPUs that it says it could not open, each with its address and fault.
std::vector<Gpu> unreachable_gpus_in(std::string_view text);
/// Adds those of the GPUs whose address is new. Where their numbers do not fit, all are numbered anew in the order of
/// the bus, as the driver does.
void add_unlisted_gpus(Snapshot& snapshot, std::vector<Gpu> gpus);
/// Adds what it said before an answer, and from there on. A failure that ends a loop is the last that is known of the
/// machine, so it holds even for a GPU that the answer lists.
void add_failures(Snapshot& snapshot, std::string_view before, std::string_view from_the_answer_on);

/// One of those failures, or the shell's or CUDA's message of the same trouble.
bool has_an_error_message(std::string_view text);
/// For a text that has nothing but such a message.
Snapshot snapshot_from_message(std::string_view text);

}  // namespace gpufacts::smi
