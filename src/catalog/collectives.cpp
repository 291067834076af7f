#include "catalog/collectives.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts::catalog {
namespace {

struct Collective {
  /// The start of its functions' names.
  std::string_view name;
  std::string_view nccl_name;
  std::string_view words;
};
// A name comes before any that it starts with.
constexpr auto collectives = std::to_array<Collective>({{"all_reduce", "AllReduce", "an all-reduce"},
                                                        {"all_gather", "AllGather", "an all-gather"},
                                                        {"all_to_all", "AlltoAll", "an all-to-all"},
                                                        {"reduce_scatter", "ReduceScatter", "a reduce-scatter"},
                                                        {"reduce", "Reduce", "a reduce"},
                                                        {"broadcast", "Broadcast", "a broadcast"},
                                                        {"gather", "Gather", "a gather"},
                                                        {"scatter", "Scatter", "a scatter"},
                                                        {"barrier", "Barrier", "a barrier"},
                                                        {"monitored_barrier", "Barrier", "a barrier"},
                                                        {"batch_isend_irecv", "SendRecv", "a send and receive"},
                                                        {"send", "Send", "a send"},
                                                        {"isend", "Send", "a send"},
                                                        {"recv", "Recv", "a receive"},
                                                        {"irecv", "Recv", "a receive"}});

}  // namespace

std::string_view collective_named(std::string_view function) {
  constexpr std::string_view module = "torch.distributed.distributed_c10d.";
  if (!function.starts_with(module)) return "";
  const auto* found = std::ranges::find_if(
      collectives, [&](const Collective& one) { return function.substr(module.size()).starts_with(one.name); });
  return found != collectives.end() ? found->name : "";
}

std::string_view collective_called_in(std::string_view source) {
  source = source.substr(0, source.find('#'));
  const auto* found = std::ranges::find_if(collectives, [&](const Collective& one) {
    return contains(source, formatted("dist.{}", one.name)) || contains(source, formatted("distributed.{}", one.name));
  });
  return found != collectives.end() ? found->name : "";
}

std::string_view collective_words(std::string_view collective) {
  const auto* found = std::ranges::find_if(
      collectives, [&](const Collective& one) { return one.name == collective || one.nccl_name == collective; });
  return found != collectives.end() ? found->words : "a collective";
}

bool waits_for_gpu(std::string_view source) {
  constexpr std::array signs{".item()", ".cpu()", ".tolist()", "synchronize(", "block_until_ready(", "asnumpy("};
  return std::ranges::any_of(signs, [&](const char* sign) { return contains(source, sign); });
}

bool is_compiler(std::string_view name) { return is_among(name, "ptxas cicc nvcc cc1 cc1plus nvlink ninja"); }

}  // namespace gpufacts::catalog
