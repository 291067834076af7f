#pragma once

#include <functional>

#include "catalog/python_functions.hpp"

namespace gpufacts {

/// What a stack says that its thread was doing.
struct StackMeaning {
  std::optional<IdleCause> cause{};
  /// The user's own line.
  StackId own_frame = 0;
  /// The library function that this line had called, or the one that shows the cause.
  std::string inside{};
};

StackMeaning meaning_of(const Stacks& stacks, StackId stack,
                        const std::function<const catalog::PythonFunction&(StackId frame)>& function_of);
/// By the names in the frames.
StackMeaning meaning_of(const Stacks& stacks, StackId stack);

}  // namespace gpufacts
