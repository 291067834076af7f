// Contexts.
#include <map>
#include <utility>

#include "cuda/api.hpp"

using namespace standin;

namespace {

// Each context's addresses lie apart from all others'.
constexpr unsigned address_bits = 44;

// The stack is one deep.
thread_local CUcontext context_below = nullptr;

std::map<int, CUctx_st>& contexts() {
  static auto& by_ordinal = *new std::map<int, CUctx_st>;
  return by_ordinal;
}

// The scenario's `cuda_context` stands for one that the host program made.
int context_ordinal(const Call& call) {
  if (current_context != nullptr) return current_context->ordinal;
  const auto ordinal = call.find("cuda_context");
  if (!ordinal) throw Failure{CUDA_ERROR_INVALID_CONTEXT};
  return std::stoi(*ordinal);
}

}  // namespace

CUctx_st& standin::owner_of(CUdeviceptr address) {
  const auto found = contexts().find(static_cast<int>(address >> address_bits) - 1);
  if (found == contexts().end()) die("an address of no GPU");
  return found->second;
}

CUDA(cuDevicePrimaryCtxRetain, [](const Call& call, CUcontext* retained, CUdevice ordinal) {
  const auto lock = lock_contexts();
  const Ram ram(static_cast<std::uint64_t>(ordinal + 1) << address_bits);
  *retained = &contexts().try_emplace(ordinal, CUctx_st{call.device(), ordinal, 0, ram}).first->second;
  static unsigned long long last_id = 0;
  if ((*retained)->holds++ == 0) (*retained)->id = ++last_id;
});
CUDA(cuDevicePrimaryCtxRelease_v2, [](const Call&, CUdevice ordinal) {
  const auto lock = lock_contexts();
  if (!contexts().contains(ordinal) || contexts().at(ordinal).holds == 0) die("a context released once too often");
  CUctx_st& released = contexts().at(ordinal);
  if (--released.holds > 0) return;
  if (released.ram.allocated() > 0) die("device memory outlives its context");
  released.peers.clear();
  for (auto& [number, other] : contexts()) other.peers.erase(&released);
});
CUDA(cuDevicePrimaryCtxReset_v2, [](const Call&, CUdevice ordinal) {
  const auto lock = lock_contexts();
  contexts().at(ordinal).holds = 0;
});
CUDA(cuDevicePrimaryCtxGetState, [](const Call&, CUdevice ordinal, unsigned* flags, int* is_active) {
  const auto lock = lock_contexts();
  *flags = 0;
  *is_active = contexts().contains(ordinal) && contexts().at(ordinal).holds > 0 ? 1 : 0;
});
CUDA(cuCtxGetId, [](const Call&, CUcontext asked, unsigned long long* id) {
  const auto lock = lock_contexts();
  if (asked->holds == 0) throw Failure{CUDA_ERROR_CONTEXT_IS_DESTROYED};
  *id = asked->id;
});
CUDA(cuCtxPushCurrent_v2,
     [](const Call&, CUcontext chosen) { context_below = std::exchange(current_context, chosen); });
CUDA(cuCtxPopCurrent_v2,
     [](const Call&, CUcontext* popped) { *popped = std::exchange(current_context, context_below); });
CUDA(cuCtxSetCurrent, [](const Call&, CUcontext chosen) { current_context = chosen; });
CUDA(cuCtxGetCurrent, [](const Call& call, CUcontext* current) {
  static CUctx_st& the_hosts = *new CUctx_st{{}, 0, 0, Ram(0)};
  *current = current_context == nullptr && call.find("cuda_context") ? &the_hosts : current_context;
});
CUDA(cuCtxGetDevice, [](const Call& call, CUdevice* device) { *device = context_ordinal(call); });
CUDA(cuCtxEnablePeerAccess, [](const Call& call, CUcontext peer, unsigned) {
  const auto lock = lock_contexts();
  if (call.find("peer_access", {peer->device.gpu}) != "1") throw Failure{CUDA_ERROR_PEER_ACCESS_UNSUPPORTED};
  if (!context().peers.insert(peer).second) throw Failure{CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED};
});

CUDA(cuMemGetInfo_v2, [](const Call& call, std::size_t* free, std::size_t* total) {
  const MemorySizes sizes = memory_of(call.about(device_at(call, context_ordinal(call))));
  const auto lock = lock_contexts();
  *total = sizes.total;
  *free = sizes.free - std::min(sizes.free, current_context != nullptr ? context().ram.allocated() : 0);
});
