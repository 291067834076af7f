#pragma once

#include "inject/kernel_tracing.hpp"

namespace gpufacts::inject {

/// Starts a thread that posts the Python stack of the thread that feeds the GPU, and those of other threads that run
/// Python meanwhile. Call it on the thread that starts CUDA.
void start_stack_sampler(PythonStacks& stacks, const KernelTracing& tracing, Channel& channel);

}  // namespace gpufacts::inject
