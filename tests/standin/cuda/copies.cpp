// Memory and copies. Each takes effect at once, and its time goes onto the stream.
#include <cstdlib>

#include "cuda/api.hpp"

using namespace standin;

std::vector<Run> standin::read_memory(const Call& call, CUdeviceptr address, std::size_t bytes) {
  CUctx_st& owner = owner_of(address);
  std::vector<Run> runs = owner.ram.read(address, bytes);
  const auto offset = call.about(owner.device).find("bad_word");
  if (!offset) return runs;
  const std::uint64_t bad = owner.ram.base() + static_cast<std::uint64_t>(std::stod(*offset));
  return bad >= address ? with_a_bit_flipped(runs, (bad - address) / 8) : runs;
}

namespace {

std::vector<Run> carried(const Call& call, const std::string& way, const std::vector<Run>& runs, std::size_t bytes,
                         double bandwidth) {
  context().enqueue(call, static_cast<double>(bytes) / bandwidth);
  return lists(call, "corrupt_copies", way) ? with_a_bit_flipped(runs, bytes / 8 / 3) : runs;
}

}  // namespace

CUDA(cuMemAlloc_v2, [](const Call& call, CUdeviceptr* address, std::size_t bytes) {
  const auto lock = lock_contexts();
  if (bytes == 0) throw Failure{CUDA_ERROR_INVALID_VALUE};
  if (context().ram.allocated() + bytes > memory_of(call).free) throw Failure{CUDA_ERROR_OUT_OF_MEMORY};
  *address = context().ram.allocate(bytes);
});
CUDA(cuMemFree_v2, [](const Call&, CUdeviceptr address) {
  const auto lock = lock_contexts();
  owner_of(address).ram.release(address);
});
CUDA(cuMemHostAlloc, [](const Call&, void** memory, std::size_t bytes, unsigned) {
  *memory = std::calloc(bytes, 1);
  if (*memory == nullptr) throw Failure{CUDA_ERROR_OUT_OF_MEMORY};
});
CUDA(cuMemFreeHost, [](const Call&, void* memory) { std::free(memory); });

CUDA(cuMemsetD8_v2, [](const Call&, CUdeviceptr address, unsigned char byte, std::size_t bytes) {
  const auto lock = lock_contexts();
  if (bytes % 8 != 0) die("setting part of a word");
  context().ram.write(address, {{bytes / 8, byte * 0x0101010101010101ULL}});
});
CUDA(cuMemcpyHtoD_v2, [](const Call&, CUdeviceptr to, const void* from, std::size_t bytes) {
  const auto lock = lock_contexts();
  context().ram.write(to, runs_of(from, bytes));
});
CUDA(cuMemcpyDtoH_v2, [](const Call& call, void* to, CUdeviceptr from, std::size_t bytes) {
  const auto lock = lock_contexts();
  write_out(read_memory(call, from, bytes), to);
});

CUDA(cuMemcpyHtoDAsync_v2, [](const Call& call, CUdeviceptr to, const void* from, std::size_t bytes, CUstream) {
  const auto lock = lock_contexts();
  context().ram.write(to, carried(call, "to_device", runs_of(from, bytes), bytes, call.number("host_bandwidth")));
});
CUDA(cuMemcpyDtoHAsync_v2, [](const Call& call, void* to, CUdeviceptr from, std::size_t bytes, CUstream) {
  const auto lock = lock_contexts();
  write_out(carried(call, "from_device", read_memory(call, from, bytes), bytes, call.number("host_bandwidth")), to);
});
CUDA(cuMemcpyDtoDAsync_v2, [](const Call& call, CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream) {
  const auto lock = lock_contexts();
  context().ram.write(to, carried(call, "within", read_memory(call, from, bytes), bytes, memory_bandwidth(call) / 2));
});
CUDA(cuMemcpyPeerAsync, [](const Call& call, CUdeviceptr to, CUcontext far, CUdeviceptr from, CUcontext near,
                           std::size_t bytes, CUstream) {
  const auto lock = lock_contexts();
  if (&owner_of(from) != near) throw Failure{CUDA_ERROR_INVALID_VALUE};
  // Until access is enabled, the bytes go to the host and back.
  const double rate = near->peers.contains(far) ? std::stod(call.find("peer_bandwidth", {far->device.gpu}).value())
                                                : call.number("host_bandwidth") / 2;
  far->ram.write(to, carried(call, "peer", read_memory(call, from, bytes), bytes, rate));
});
