#include "analysis/places.hpp"

#include <set>

namespace gpufacts {
namespace {

template <class Matches>
StackId innermost(const Stacks& stacks, StackId stack, Matches matches) {
  while (stack != 0 && !matches(stacks.frames.at(stack))) stack = stacks.frames.at(stack).caller;
  return stack;
}

}  // namespace

StackId line_frame_of(const Stacks& stacks, StackId stack) {
  return innermost(stacks, stack, [](const StackFrame& frame) { return frame.origin != Origin::framework; });
}

StackId own_frame_of(const Stacks& stacks, StackId stack) {
  return innermost(stacks, stack, [](const StackFrame& frame) { return frame.origin == Origin::own; });
}

Place place_of(const Stacks& stacks, StackId stack) {
  const StackId line = line_frame_of(stacks, stack);
  const StackId own = own_frame_of(stacks, line);
  Place place{stacks.frames.at(line).line};
  if (own != 0 && own != line) place.called_from = stacks.frames.at(own).line;
  return place;
}

bool passes_through(const Stacks& stacks, StackId stack, std::string_view function) {
  return innermost(stacks, stack, [&](const StackFrame& frame) { return frame.function.starts_with(function); }) != 0;
}

Place checkpoint_call_in(const Stacks& stacks) {
  std::map<SourceLine, Place> calls;
  for (StackId frame = 1; frame < stacks.frames.size(); ++frame) {
    if (stacks.frames[frame].function != "torch.utils.checkpoint.checkpoint") continue;
    const Place place = place_of(stacks, frame);
    calls.emplace(place, place);
  }
  return calls.size() == 1 ? calls.begin()->second : Place();
}

bool is_in_optimizer(const Stacks& stacks, StackId stack) {
  const auto decides = [](const StackFrame& frame) {
    return frame.origin != Origin::framework || frame.function.starts_with("torch.optim.");
  };
  const StackId frame = innermost(stacks, stack, decides);
  return frame != 0 && stacks.frames[frame].origin == Origin::framework;
}

StackId common_line(const Stacks& stacks, const std::vector<WeightedStack>& weighted, double least_share) {
  struct Line {
    double weight = 0;
    double weighted_depth = 0;
    WeightedStack heaviest{};
  };
  std::map<std::pair<std::string_view, std::int64_t>, Line> lines;
  double total = 0;
  for (const auto& [stack, weight] : weighted) {
    total += weight;
    std::set<const Line*> counted;
    double depth = 0;
    for (const StackId id : stacks.path_to(stack)) {
      const StackFrame& frame = stacks.frames[id];
      ++depth;
      if (frame.origin == Origin::framework) continue;
      Line& line = lines[{frame.line.file, frame.line.line}];
      if (!counted.insert(&line).second) continue;
      line.weight += weight;
      line.weighted_depth += weight * depth;
      if (weight > line.heaviest.weight) line.heaviest = {.stack = id, .weight = weight};
    }
  }
  WeightedStack deepest{};
  for (const auto& [key, line] : lines) {
    if (line.weight <= 0 || line.weight < least_share * total) continue;
    const double depth = line.weighted_depth / line.weight;
    if (depth > deepest.weight) deepest = {.stack = line.heaviest.stack, .weight = depth};
  }
  return deepest.stack;
}

}  // namespace gpufacts
