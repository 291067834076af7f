#pragma once

#include <set>

#include "base/shared.hpp"
#include "model/snapshot.hpp"

namespace gpufacts {

/// The machine as CUDA sees it.
struct CudaView {
  std::vector<Gpu> devices;  ///< By ordinal: uuid, name and the cuda.* fields.
  std::set<std::pair<std::int64_t, std::int64_t>> peer_access;
  Reading<std::string> version;
  /// Why a GPU is not among the devices.
  Missing absence{Reason::timed_out, "CUDA did not answer"};
  std::optional<Problem> problem;

  /// Gives the GPU, its instances or a pair their CUDA fields. They are joined by UUID, as CUDA's order is its own.
  void add_to(Gpu& gpu, const FieldSet& wanted) const;
  void add_to(Pair& pair, const Gpu& a, const Gpu& b) const;
};

/// Initialises CUDA, but creates no context.
void read_cuda(const FieldSet& wanted, Shared<CudaView>& result);
/// The version of the libcudart that a program would load.
Reading<std::string> cuda_runtime_version();

}  // namespace gpufacts
