#pragma once

#include <cstdint>
#include <string_view>

/// What the tracer inside a command tells `profile`, over a socket that lies beside the tracer's file. A record is one
/// line: its kind, then KEY=VALUE words. The key `text` comes last and takes the rest of the line. A reader skips
/// unknown kinds and keys, so a new fact leaves old recordings readable. Times are nanoseconds on the steady clock.
///
///   process   pid, rank, blocking
///   device    id, text=UUID
///   symbol    id, kind=CALL_KIND, function, text=KERNEL     what a call into the driver does
///   calls     time, span, thread, first, symbols=ID,..., held
///               Calls of one thread, numbered from `first` on. The last held the thread up for `held`, if that is
///               there.
///   name      id, text=KERNEL
///   shape     id, grid=X,Y,Z, block=X,Y,Z, registers, shared
///   kernel    time, span, device, stream, name, shape, call
///   copy      time, span, device, stream, kind=COPY_KIND, bytes, call
///   function  id, name, text=FILE
///   frame     id, caller, function, line                    a stack is named by its innermost frame
///   operator  id, outer, inputs=ARGUMENT,..., outputs=ARGUMENT,..., text=NAME
///               An argument is a tensor, as TYPE:SIZExSIZE with a minus before a broadcast size, a small number, or _.
///   label     stack, operator, backward, calls=NUMBER,...   where the calls of one operator came from
///   sample    time, stack, cpu, other
///               The thread that feeds the GPU, and its CPU time since the last sample; or another that runs Python.
///   range     time, span, thread, text=NAME                 an NVTX range
///   region    time, span, on_gpu, text=NAME                 a region of a tracker
///   mode      time, level=MODE
///   progress  time, lag                                     all that began before time - lag has been told
///   dropped   count
///   trouble   id=TROUBLE, text=DETAIL
namespace gpufacts::protocol {

/// The variable that names the tracer to the CUDA driver.
inline constexpr const char* driver_hook = "CUDA_INJECTION64_PATH";
/// The one that names it to NVTX.
inline constexpr const char* nvtx_hook = "NVTX_INJECTION64_PATH";
inline constexpr std::string_view socket_name = "socket";

/// What `profile` asks for, as one digit. Each includes the one before, and a tracer starts with the last.
enum class Mode : std::uint8_t {
  counting,   ///< It tells of the calls into the driver.
  timing,     ///< It times kernels and copies on the GPU.
  labelling,  ///< It reads each call's stack and operator.
};

enum class CopyKind : std::uint8_t {
  pinned_to_device,
  pageable_to_device,
  device_to_pinned,
  device_to_pageable,
  within_device,
  between_devices,
  fill,
};

enum class Trouble : std::uint8_t {
  no_cupti,
  cupti_refused,
  stepped_aside,
  collided,
  no_stacks,
  cannot_step_aside,
  no_operators,
  no_sizes,
};

/// The most names, symbols, shapes, functions or operators that one process tells apart. The rest share the id 0.
inline constexpr std::uint32_t most_ids = 8192;
/// A stack that needs more counts as none.
inline constexpr std::uint32_t most_frames = 32768;

}  // namespace gpufacts::protocol
