#pragma once

#include "model/profile.hpp"
#include "model/tracer_protocol.hpp"

namespace gpufacts::catalog {

/// Takes the name as CUPTI gives it, mangled or not. A kernel that no pattern knows is of the class "other".
KernelKind kind_of_kernel(const std::string& symbol);
KernelKind kind_of_copy(protocol::CopyKind copy);

}  // namespace gpufacts::catalog
