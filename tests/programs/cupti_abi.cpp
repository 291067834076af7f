// Our declarations of CUPTI against NVIDIA's headers. It is compiled once for each RELEASE, such as 118.
#include <cupti_activity.h>

#include <type_traits>

#include "inject/cupti.hpp"

namespace gpufacts::cupti {

// The record that each release delivers.
#if RELEASE >= 130
using TheirKernel = CUpti_ActivityKernel10;
#elif RELEASE >= 120
using TheirKernel = CUpti_ActivityKernel9;
#else
using TheirKernel = CUpti_ActivityKernel8;
#endif
#if RELEASE >= 128
using TheirCopy = CUpti_ActivityMemcpy6;
#else
using TheirCopy = CUpti_ActivityMemcpy5;
#endif

#define SAME(Ours, ours, Theirs, theirs) \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && sizeof(Ours::ours) == sizeof(Theirs::theirs))
#define SAME_TIMES(Ours, Theirs)    \
  SAME(Ours, start, Theirs, start); \
  SAME(Ours, end, Theirs, end)
#define SAME_AS_A_COPY(Theirs)          \
  SAME_TIMES(Copy, Theirs);             \
  SAME(Copy, bytes, Theirs, bytes);     \
  SAME(Copy, device, Theirs, deviceId); \
  SAME(Copy, stream, Theirs, streamId)

SAME(Record, kind, CUpti_Activity, kind);
SAME_TIMES(Kernel, TheirKernel);
SAME(Kernel, device, TheirKernel, deviceId);
SAME(Kernel, stream, TheirKernel, streamId);
SAME(Kernel, correlation, TheirKernel, correlationId);
SAME(Kernel, grid_id, TheirKernel, gridId);
SAME(Kernel, name, TheirKernel, name);
SAME(Kernel, registers, TheirKernel, registersPerThread);
SAME(Kernel, static_shared_bytes, TheirKernel, staticSharedMemory);
SAME(Kernel, dynamic_shared_bytes, TheirKernel, dynamicSharedMemory);
static_assert(offsetof(Kernel, block) == offsetof(TheirKernel, blockX));
static_assert(offsetof(Kernel, grid) == offsetof(TheirKernel, gridX) &&
              offsetof(Kernel, grid) + 8 == offsetof(TheirKernel, gridZ));
SAME_AS_A_COPY(TheirCopy);
SAME_AS_A_COPY(CUpti_ActivityMemset4);
SAME_AS_A_COPY(CUpti_ActivityMemcpyPtoP4);
SAME(Copy, direction, TheirCopy, copyKind);
SAME(Copy, source, TheirCopy, srcKind);
SAME(Copy, destination, TheirCopy, dstKind);
SAME(Copy, correlation, TheirCopy, correlationId);
SAME(Copy, correlation, CUpti_ActivityMemset4, correlationId);
SAME(Copy, correlation_between_gpus, CUpti_ActivityMemcpyPtoP4, correlationId);
SAME(Call, parameters, CUpti_CallbackData, functionParams);
SAME(Call, status, CUpti_CallbackData, functionReturnValue);
SAME(Call, kernel, CUpti_CallbackData, symbolName);
SAME(Call, site, CUpti_CallbackData, callbackSite);
SAME(Call, correlation, CUpti_CallbackData, correlationId);
SAME(Marker, flags, CUpti_ActivityMarker2, flags);
SAME(Marker, time, CUpti_ActivityMarker2, timestamp);
SAME(Marker, id, CUpti_ActivityMarker2, id);
SAME(Marker, name, CUpti_ActivityMarker2, name);
static_assert(offsetof(Marker, thread) == offsetof(CUpti_ActivityMarker2, objectId.pt.threadId));

constexpr bool equal(auto ours, auto theirs) {
  return static_cast<std::int64_t>(ours) == static_cast<std::int64_t>(theirs);
}
static_assert(equal(copy, CUPTI_ACTIVITY_KIND_MEMCPY));
static_assert(equal(fill, CUPTI_ACTIVITY_KIND_MEMSET));
static_assert(equal(concurrent_kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
static_assert(equal(marker, CUPTI_ACTIVITY_KIND_MARKER));
static_assert(equal(peer_copy, CUPTI_ACTIVITY_KIND_MEMCPY2));
static_assert(equal(driver_domain, CUPTI_CB_DOMAIN_DRIVER_API));
static_assert(equal(call_entry, CUPTI_API_ENTER));
static_assert(equal(success, CUPTI_SUCCESS));
static_assert(equal(not_compatible, CUPTI_ERROR_NOT_COMPATIBLE));
static_assert(equal(not_initialized, CUPTI_ERROR_NOT_INITIALIZED));
static_assert(equal(virtual_gpu, CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED));
static_assert(equal(no_privileges, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES));
static_assert(equal(other_subscriber, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED));
static_assert(equal(virtual_gpu_without_privileges, CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES));
static_assert(equal(confidential_computing, CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED));
static_assert(equal(mining_card, CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED));
static_assert(equal(host_to_device, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD));
static_assert(equal(device_to_host, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH));
static_assert(equal(host_to_array, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA));
static_assert(equal(array_to_host, CUPTI_ACTIVITY_MEMCPY_KIND_ATOH));
static_assert(equal(pageable_memory, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE));
static_assert(equal(marker_start, CUPTI_ACTIVITY_FLAG_MARKER_START));
static_assert(equal(marker_end, CUPTI_ACTIVITY_FLAG_MARKER_END));
static_assert(equal(forced_flush, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));

/// Whether the two are passed alike: both pointers or neither, and of one size.
template <class Ours, class Theirs>
constexpr bool is_passed_alike = std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> && sizeof(Ours) == sizeof(Theirs);

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
constexpr bool take_the_same(OurResult (*)(Ours...), TheirResult (*)(Theirs...)) {
  return (is_passed_alike<Ours, Theirs> && ...);
}

#define SAME_FUNCTION(ours, theirs)                         \
  static_assert(std::string_view((ours).name) == #theirs && \
                take_the_same(decltype(ours)::Pointer(), decltype (&(theirs))()))

SAME_FUNCTION(RegisterCallbacks, cuptiActivityRegisterCallbacks);
SAME_FUNCTION(Enable, cuptiActivityEnable);
SAME_FUNCTION(Disable, cuptiActivityDisable);
SAME_FUNCTION(FlushAll, cuptiActivityFlushAll);
SAME_FUNCTION(GetNextRecord, cuptiActivityGetNextRecord);
SAME_FUNCTION(GetDropped, cuptiActivityGetNumDroppedRecords);
SAME_FUNCTION(GetTimestamp, cuptiGetTimestamp);
SAME_FUNCTION(Subscribe, cuptiSubscribe);
SAME_FUNCTION(Unsubscribe, cuptiUnsubscribe);
SAME_FUNCTION(EnableCallback, cuptiEnableCallback);
SAME_FUNCTION(GetCallbackName, cuptiGetCallbackName);
#if RELEASE >= 128
static_assert(equal(wsl, CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED));
#endif
static_assert(take_the_same(Callback(), CUpti_CallbackFunc()));
static_assert(take_the_same(BufferRequested(), CUpti_BuffersCallbackRequestFunc()));
static_assert(take_the_same(BufferCompleted(), CUpti_BuffersCallbackCompleteFunc()));

}  // namespace gpufacts::cupti
