#include "inject/driver_calls.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace gpufacts::inject {
namespace {

/// Far above the id of any of the driver's functions.
constexpr std::uint32_t most_callback_ids = 2048;
/// These only look something up or choose the thread's context, so they make no record. PyTorch calls them twenty times
/// as often as it launches, and following them too would slow it by a fifth.
constexpr auto lookups = std::to_array<std::string_view>(
    {"cuCtxGetCurrent", "cuCtxGetDevice", "cuCtxGetId", "cuCtxSetCurrent", "cuCtxPushCurrent", "cuCtxPopCurrent",
     "cuDevicePrimaryCtxGetState", "cuDeviceGet", "cuGetProcAddress", "cuPointerGetAttribute", "cuStreamIsCapturing",
     "cuStreamGetCaptureInfo", "cuThreadExchangeStreamCaptureMode", "cuGetError", "cuDriverGetVersion",
     "cuCtxGetLimit"});

constexpr auto allocations = std::to_array<std::string_view>(
    {"cuMemAlloc", "cuMemFree", "cuMemHostAlloc", "cuMemHostRegister", "cuMemHostUnregister", "cuMemCreate",
     "cuMemRelease", "cuMemMap", "cuMemUnmap", "cuMemSetAccess"});
/// Any other call is logged only if it takes this long.
constexpr std::int64_t shortest_other_call_nanoseconds = 100'000;

/// Reading a stack costs little beside such a call, so it gets its line in a pause too.
constexpr std::int64_t shortest_labelled_hold_nanoseconds = 20'000'000;

/// Of the thread's outermost call.
thread_local std::int64_t start_of_call = 0;

bool starts_with_any(std::string_view function, std::span<const std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return function.starts_with(start); });
}

}  // namespace

DriverCalls::Role DriverCalls::role_of(const char* function) {
  const std::string_view name = function;
  if (contains(name, "Synchronize")) return {.function = function, .kind = CallKind::wait};
  if (name.starts_with("cuMemcpy") || name.starts_with("cuMemset"))
    return {.function = function, .kind = CallKind::copy};
  if (starts_with_any(name, allocations)) return {.function = function, .kind = CallKind::allocation};
  if (name.starts_with("cuGraphLaunch")) return {.function = function, .kind = CallKind::graph_launch, .handle = 0};
  if (name.starts_with("cuLaunch") && contains(name, "Kernel")) {
    return {.function = function, .kind = CallKind::launch, .handle = name.starts_with("cuLaunchKernelEx") ? 1 : 0};
  }
  if (name.starts_with("cuStreamBeginCapture")) return {.function = function, .effect = Effect::begins_capture};
  if (name.starts_with("cuStreamEndCapture")) return {.function = function, .effect = Effect::ends_capture};
  return {.function = function, .effect = name.ends_with("Unload") ? Effect::unloads_kernels : Effect::none};
}

int DriverCalls::subscribe() {
  const auto callback = [](void* ours, std::uint32_t, std::uint32_t id, const cupti::Call* call) {
    auto& calls = *static_cast<DriverCalls*>(ours);
    try {
      if (call->site == cupti::call_entry) return calls.on_entry(calls.roles_[id]);
      calls.on_exit(calls.roles_[id], *call);
    } catch (const std::exception&) {
      // Out of memory, which must not end the program.
    }
  };
  return cupti::Subscribe.in(cupti_)(&subscriber_, callback, this);
}

int DriverCalls::start_following() {
  const auto get_name = cupti::GetCallbackName.in(cupti_);
  const auto enable = cupti::EnableCallback.in(cupti_);
  roles_.resize(most_callback_ids);
  for (std::uint32_t id = 1; id < most_callback_ids; ++id) {
    const char* name = nullptr;
    if (get_name(cupti::driver_domain, id, &name) != cupti::success || name == nullptr) continue;
    if (starts_with_any(name, lookups)) continue;
    roles_[id] = role_of(name);
    if (const int status = enable(1, subscriber_, cupti::driver_domain, id); status != cupti::success) return status;
  }
  return cupti::success;
}

void DriverCalls::unsubscribe() { cupti::Unsubscribe.in(cupti_)(subscriber_); }

void DriverCalls::on_entry(const Role& role) {
  if (gate_.enter(role.kind == CallKind::wait ? Gate::Call::wait : Gate::Call::work)) {
    start_of_call = steady_nanoseconds();
  }
}

void DriverCalls::on_exit(const Role& role, const cupti::Call& call) {
  if (!gate_.leave()) return;
  const std::int64_t end = steady_nanoseconds();
  if (role.effect == Effect::begins_capture && *call.status == 0) ++captures_;
  if (role.effect == Effect::ends_capture && captures_ > 0) --captures_;
  if (role.effect == Effect::unloads_kernels) log_.forget_handles();
  if (role.kind <= CallKind::copy && captures_ > 0) return;
  if (role.kind == CallKind::other && end - start_of_call < shortest_other_call_nanoseconds) return;
  const std::int64_t number = log_.add({.kind = role.kind,
                                        .function = role.function,
                                        .handle = role.handle ? call.parameters[*role.handle] : nullptr,
                                        .kernel = call.kernel,
                                        .correlation = call.correlation,
                                        .start = start_of_call,
                                        .end = end});
  labeller_.label(number, role.kind >= CallKind::copy && end - start_of_call >= shortest_labelled_hold_nanoseconds);
}

}  // namespace gpufacts::inject
