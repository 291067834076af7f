#pragma once

#include "model/profile.hpp"
#include "model/tracer_protocol.hpp"

namespace gpufacts::catalog {

/// Takes the name as CUPTI gives it, mangled or not. A kernel that no pattern knows is of the class "other".
KernelKind kind_of_kernel(const std::string& symbol);
KernelKind kind_of_copy(protocol::CopyKind copy);
/// Whether a framework or one of NVIDIA's libraries wrote or generated the kernel. False for a name that is not known.
bool is_library_kernel(const std::string& symbol);

}  // namespace gpufacts::catalog
