#include "model/place.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {

std::string SourceLine::short_name() const { return file.empty() ? "" : formatted("{}:{}", base_name(file), line); }

std::vector<StackId> Stacks::path_to(StackId stack) const {
  std::vector<StackId> path;
  for (; stack != 0; stack = frames.at(stack).caller) path.push_back(stack);
  std::ranges::reverse(path);
  return path;
}

}  // namespace gpufacts
