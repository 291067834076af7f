#include "analysis/folded_stacks.hpp"

#include "base/format.hpp"

namespace gpufacts {

std::vector<StackId> folded_path(const Stacks& stacks, StackId stack) {
  const auto is_framework = [&](StackId id) { return stacks.frames.at(id).origin == Origin::framework; };
  std::vector<StackId> path;
  for (const StackId id : stacks.path_to(stack)) {
    if (!path.empty() && is_framework(path.back()) && is_framework(id)) path.pop_back();
    path.push_back(id);
  }
  return path;
}

std::string frame_label(const StackFrame& frame) {
  if (frame.origin == Origin::framework || frame.line.file.empty()) return frame.function;
  // The file's name already tells the module.
  return formatted("{} in {}", frame.line.short_name(), frame.function.substr(frame.function.rfind('.') + 1));
}

}  // namespace gpufacts
