#pragma once

#include <string>
#include <string_view>

namespace gpufacts::catalog {

/// The symbol itself where it is no C++ name, or too long for the demangler.
std::string demangled(const std::string& symbol);

/// The function's own name. A mere wrapper gets its operation: "elementwise<GeluCUDAKernelImpl>".
std::string short_kernel_name(std::string_view name);

}  // namespace gpufacts::catalog
