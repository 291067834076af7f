#pragma once

// CUDA's handles, for code that holds one but does not call the driver.
namespace gpufacts::nvidia {

using ContextHandle = struct ContextTag*;
using EventHandle = struct EventTag*;
using StreamHandle = struct StreamTag*;

}  // namespace gpufacts::nvidia
