#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "os/library.hpp"

/// The little that we use of CUPTI, which is alike from 11.8 to 13. Records grow at their ends, so each struct is only
/// the start of one.
namespace gpufacts::cupti {

enum Kind : std::uint32_t {
  copy = 1,
  fill = 2,
  concurrent_kernel = 10,
  marker = 12,
  peer_copy = 22,
};

enum Status : int {
  success = 0,
  invalid_device = 2,
  not_compatible = 14,
  not_initialized = 15,
  virtual_gpu = 33,
  no_privileges = 35,
  other_subscriber = 39,
  virtual_gpu_without_privileges = 40,
  confidential_computing = 41,
  mining_card = 42,
  wsl = 45,
};

enum Direction : std::uint8_t { host_to_device = 1, device_to_host = 2, host_to_array = 3, array_to_host = 4 };
inline constexpr std::uint8_t pageable_memory = 1;
inline constexpr std::uint32_t marker_start = 1U << 1U;
inline constexpr std::uint32_t marker_end = 1U << 2U;
inline constexpr std::uint32_t forced_flush = 1;
inline constexpr std::uint32_t driver_domain = 1;
inline constexpr std::uint32_t call_entry = 0;

struct Record {
  Kind kind;
};

struct Kernel {
  std::array<std::uint8_t, 6> unused_head;
  std::uint16_t registers;
  std::array<std::uint8_t, 8> unused_cache;
  std::uint64_t start;
  std::uint64_t end;
  std::uint64_t completed;
  std::uint32_t device;
  std::uint32_t context;
  std::uint32_t stream;
  std::array<std::int32_t, 3> grid;
  std::array<std::int32_t, 3> block;
  std::int32_t static_shared_bytes;
  std::int32_t dynamic_shared_bytes;
  std::array<std::uint8_t, 8> unused_local;
  std::uint32_t correlation;
  std::int64_t grid_id;
  const char* name;
};

/// A fill and a copy between GPUs have their size, times, device and stream in the same places.
struct Copy {
  Kind kind;
  std::uint8_t direction;
  std::uint8_t source;
  std::uint8_t destination;
  std::uint8_t flags;
  std::uint64_t bytes;
  std::uint64_t start;
  std::uint64_t end;
  std::uint32_t device;
  std::uint32_t context;
  std::uint32_t stream;
  std::uint32_t correlation;
  std::array<std::uint8_t, 12> unused_peers;
  std::uint32_t correlation_between_gpus;
};

struct Marker {
  Kind kind;
  std::uint32_t flags;
  std::uint64_t time;
  std::uint32_t id;
  std::uint32_t object_kind;
  std::uint32_t process;
  std::uint32_t thread;
  std::array<std::uint8_t, 8> unused;
  const char* name;
};

/// A call into the driver, at its entry or its exit.
struct Call {
  std::uint32_t site;
  const char* function;
  const void* const* parameters;
  const int* status;  ///< Only at its exit.
  const char* kernel;
  std::array<std::uint8_t, 24> unused;
  std::uint32_t correlation;
};

using Callback = void (*)(void* ours, std::uint32_t domain, std::uint32_t id, const Call* call);
using BufferRequested = void (*)(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records);
using BufferCompleted = void (*)(void* context, std::uint32_t stream, std::uint8_t* buffer, std::size_t size,
                                 std::size_t valid_size);

inline constexpr Function<BufferRequested, BufferCompleted> RegisterCallbacks{"cuptiActivityRegisterCallbacks"};
inline constexpr Function<Kind> Enable{"cuptiActivityEnable"};
inline constexpr Function<Kind> Disable{"cuptiActivityDisable"};
inline constexpr Function<std::uint32_t> FlushAll{"cuptiActivityFlushAll"};
inline constexpr Function<std::uint8_t*, std::size_t, Record**> GetNextRecord{"cuptiActivityGetNextRecord"};
inline constexpr Function<void*, std::uint32_t, std::size_t*> GetDropped{"cuptiActivityGetNumDroppedRecords"};
inline constexpr Function<std::uint64_t*> GetTimestamp{"cuptiGetTimestamp"};
inline constexpr Function<void*> InitializeNvtx{"InitializeInjectionNvtx2"};
inline constexpr Function<void**, Callback, void*> Subscribe{"cuptiSubscribe"};
inline constexpr Function<void*> Unsubscribe{"cuptiUnsubscribe"};
inline constexpr Function<std::uint32_t, void*, std::uint32_t, std::uint32_t> EnableCallback{"cuptiEnableCallback"};
inline constexpr Function<std::uint32_t, std::uint32_t, const char**> GetCallbackName{"cuptiGetCallbackName"};

/// The process's own copy if it has one, since two collide; otherwise the nearest to its other libraries.
Library find_library();
/// Whether the calling thread is inside CUPTI, as when another profiler's first call starts the driver.
bool is_calling_us();

}  // namespace gpufacts::cupti
