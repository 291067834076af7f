#pragma once

#include "inject/kernel_tracing.hpp"

namespace gpufacts::inject {

/// Starts a thread that posts Python stacks until the interpreter ends, if the process has one. It also sees to it that
/// tracing steps aside for a framework's own profiler.
void start_stack_sampler(KernelTracing& tracing, Channel& channel);

}  // namespace gpufacts::inject
