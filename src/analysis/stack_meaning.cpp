#include "analysis/stack_meaning.hpp"

namespace gpufacts {

// The outermost known call decides: a loader's own work may compile, and a checkpoint waits for copies.
StackMeaning meaning_of(const Stacks& stacks, StackId stack,
                        const std::function<const catalog::PythonFunction&(StackId frame)>& function_of) {
  StackMeaning meaning;
  for (const StackId frame : stacks.path_to(stack)) {
    const catalog::PythonFunction& function = function_of(frame);
    if (function.cause && !meaning.cause) {
      meaning.cause = function.cause;
      meaning.inside.clear();
    }
    if (function.origin == Origin::own && !meaning.cause) meaning = {.own_frame = frame};
    if (meaning.inside.empty() && !function.only_passes_on) meaning.inside = function.name;
  }
  return meaning;
}

StackMeaning meaning_of(const Stacks& stacks, StackId stack) {
  catalog::PythonFunction function;
  return meaning_of(stacks, stack, [&](StackId frame) -> const catalog::PythonFunction& {
    return function = catalog::function_in(stacks.frames[frame]);
  });
}

}  // namespace gpufacts
