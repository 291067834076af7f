#pragma once

#include "model/phase.hpp"

// From stacks to the lines that a user should look at.
namespace gpufacts {

/// The innermost frame that is not a framework's, or 0.
StackId line_frame_of(const Stacks& stacks, StackId stack);
/// The innermost frame in the user's own code, or 0.
StackId own_frame_of(const Stacks& stacks, StackId stack);
/// The first one's line. If it is a library's, the place also has the user's line that led there.
Place place_of(const Stacks& stacks, StackId stack);
/// Whether any function in the stack has a name that starts so.
bool passes_through(const Stacks& stacks, StackId stack, std::string_view function);

/// The line that calls PyTorch's activation checkpointing. Blank unless there is exactly one.
Place checkpoint_call_in(const Stacks& stacks);
/// Whether it is an optimiser's own work, and no model that the optimiser calls, as under Lightning.
bool is_in_optimizer(const Stacks& stacks, StackId stack);

struct WeightedStack {
  StackId stack;
  double weight;
};
/// The innermost line, outside the frameworks, that has at least this share of the weight under it, as a stack that
/// ends there. 0 if there is none.
StackId common_line(const Stacks& stacks, const std::vector<WeightedStack>& weighted, double least_share);

}  // namespace gpufacts
