#pragma once

#include <string>
#include <string_view>

namespace gpufacts::catalog {

/// The symbol itself where it is no C++ name, or too long for the demangler.
std::string demangled(const std::string& symbol);

/// The function's own name. A mere wrapper gets its operation: "elementwise<GeluCUDAKernelImpl>".
std::string short_kernel_name(std::string_view name);

/// Of `void at::native::reduce_kernel<512>(int)`: "at" and "reduce_kernel".
struct KernelIdentifier {
  std::string_view outermost_namespace;  ///< Empty where there is none with a name.
  std::string_view function;
};
KernelIdentifier identifier_of(std::string_view name);

/// Whether any one of the parts, which are joined by bars, is in the name. A leading ^ ties a part to the name's start.
/// A leading ~ allows no letter before it: "~all_reduce" is in "two_shot_all_reduce", but not in "small_reduce".
bool matches(std::string_view name, std::string_view parts);

}  // namespace gpufacts::catalog
