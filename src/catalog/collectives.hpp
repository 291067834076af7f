#pragma once

#include <string>
#include <string_view>

// The calls by which ranks wait for each other, and for their GPUs.
namespace gpufacts::catalog {

/// "all_reduce" for "torch.distributed.distributed_c10d.all_reduce". Empty for any other function.
std::string_view collective_named(std::string_view function);
/// The same for a line of source.
std::string_view collective_called_in(std::string_view source);
/// "an all-reduce", also for NCCL's "AllReduce"; "a collective" for one that is unknown.
std::string_view collective_words(std::string_view collective);

/// Whether the line fetches a value from the GPU, or waits for it outright.
bool waits_for_gpu(std::string_view source);
/// Takes a process's name.
bool is_compiler(std::string_view name);

}  // namespace gpufacts::catalog
