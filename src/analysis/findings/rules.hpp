#pragma once

#include "analysis/findings/case.hpp"

/// The rules that findings.cpp lists. Each is a pure function, and gives nothing where its cause is not there.
namespace gpufacts::findings {

inline constexpr std::string_view nothing_to_fix =
    "Nothing to fix: the GPU is well used, and only less arithmetic would be much faster.";
/// A fix that saves less of the time is not worth a finding, unless its cause is beyond doubt.
inline constexpr double least_saving = 0.1;

std::optional<Finding> crash(const Run& run);
/// Memory that was full when the command failed, or else that grows steadily.
std::optional<Finding> memory(const Case& subject);

// machine_rules.cpp
std::optional<Finding> other_processes(const Case& subject);
std::optional<Finding> straggler(const Case& subject);
std::optional<Finding> what_cannot_be_told(const Case& subject);

// reading_rules.cpp and gap_rules.cpp: from the GPU's own readings.
std::optional<Finding> few_sms(const Case& subject);
std::optional<Finding> memory_bound(const Case& subject);
std::optional<Finding> idle_tensor_cores(const Case& subject);
std::optional<Finding> full_link(const Case& subject);
std::optional<Finding> throttling(const Case& subject);
std::optional<Finding> slow_start(const Case& subject);
std::optional<Finding> verdict_of_readings(const Case& subject);
/// The likeliest cause of a GPU's idle time, whichever that is.
std::optional<Finding> gaps(const Case& subject);

// sampled_rules.cpp
std::optional<Finding> spinning(const Case& subject);
/// The same as `gaps`, with the cause and the line that the stacks of an attached job show.
std::optional<Finding> gaps_with_lines(const Case& subject);

// The rest need a trace. stall_rules.cpp: what held the host up.
std::optional<Finding> data_loading(const Case& subject);
std::optional<Finding> checkpointing(const Case& subject);
std::optional<Finding> compiling(const Case& subject);
std::optional<Finding> autotuning(const Case& subject);
std::optional<Finding> allocator(const Case& subject);
std::optional<Finding> host_work(const Case& subject);
std::optional<Finding> gpus_in_turn(const Case& subject);
std::optional<Finding> gil_contention(const Case& subject);

// launch_rules.cpp: why the host did not keep ahead.
std::optional<Finding> debug_mode(const Case& subject);
std::optional<Finding> waits(const Case& subject);
std::optional<Finding> launches(const Case& subject);

// product_rules.cpp
std::optional<Finding> fp32_products(const Case& subject);
std::optional<Finding> tf32_products(const Case& subject);
std::optional<Finding> double_precision(const Case& subject);
std::optional<Finding> misaligned_products(const Case& subject);

// fusion_rules.cpp: passes over memory that need not be.
std::optional<Finding> unfused_attention(const Case& subject);
std::optional<Finding> unfused_optimizer(const Case& subject);
std::optional<Finding> unfused_operations(const Case& subject);
std::optional<Finding> layout(const Case& subject);

// waste_rules.cpp: work that need not be done.
std::optional<Finding> recomputation(const Case& subject);
std::optional<Finding> uncached_decoding(const Case& subject);
std::optional<Finding> padding(const Case& subject);
std::optional<Finding> gathered_sums(const Case& subject);
std::optional<Finding> unread_logits(const Case& subject);
std::optional<Finding> dense_embeddings(const Case& subject);

// transfer_rules.cpp
std::optional<Finding> copies(const Case& subject);
/// Whether the host's largest work is to get those copies ready.
bool stages_copies(const Case& subject);

// operator_rules.cpp: the largest cost.
std::optional<Finding> slow_operator(const Case& subject);
std::optional<Finding> copies_within_the_gpu(const Case& subject);
std::optional<Finding> users_kernel(const Case& subject);
std::optional<Finding> small_grids(const Case& subject);
std::optional<Finding> short_kernels(const Case& subject);
std::optional<Finding> verdict_of_kernels(const Case& subject);

/// Takes what gives the causes in one phase.
std::optional<Finding> slowdown(const Case& subject, std::vector<Finding> (*causes_in)(const Case&));

}  // namespace gpufacts::findings
