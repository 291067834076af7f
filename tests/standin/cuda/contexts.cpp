// Contexts and events.
#include <map>
#include <thread>

#include "cuda/api.hpp"

using namespace standin;

struct CUevent_st {
  CUcontext context;
  std::optional<double> busy_seconds{};
  double passed_at = 0;
};

namespace {

// Each context's addresses lie apart from all others'.
constexpr unsigned address_bits = 44;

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
  ++(*retained)->holds;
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

CUDA(cuEventCreate, [](const Call&, CUevent* event, unsigned) {
  const auto lock = lock_contexts();
  *event = new CUevent_st{&context()};
});
CUDA(cuEventDestroy_v2, [](const Call&, CUevent event) { delete event; });
CUDA(cuEventRecord, [](const Call&, CUevent event, CUstream) {
  const auto lock = lock_contexts();
  if (event->context != &context()) throw Failure{CUDA_ERROR_INVALID_HANDLE};
  event->busy_seconds = context().busy_seconds;
  event->passed_at = context().idle_from;
});
CUDA(cuEventSynchronize, [](const Call& call, CUevent event) {
  std::this_thread::sleep_for(std::chrono::duration<double>(event->passed_at - call.time()));
});
CUDA(cuEventElapsedTime, [](const Call& call, float* milliseconds, CUevent start, CUevent end) {
  if (!start->busy_seconds || !end->busy_seconds) throw Failure{CUDA_ERROR_INVALID_HANDLE};
  if (call.time() < end->passed_at) throw Failure{CUDA_ERROR_NOT_READY};
  *milliseconds = static_cast<float>(1e3 * (*end->busy_seconds - *start->busy_seconds));
});
