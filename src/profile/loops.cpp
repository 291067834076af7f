#include "profile/loops.hpp"

#include <set>

#include "base/text.hpp"

namespace gpufacts::profile {
namespace {

/// So many calls outside a loop in each period show that the period is no single turn of it.
constexpr double least_calls_outside = 0.5;
/// A kernel that runs less often may be of the warm-up.
constexpr double least_calls_of_a_function = 4;
/// It loops over its layers, which may all be alike.
constexpr std::string_view sequential = "torch.nn.modules.container.forward";

struct Loop {
  SourceLine header;
  bool is_own;
};

/// The outermost first. A turn of a loop over epochs is never a step, so those are left out.
std::vector<Loop> loops_in(StackId stack, const Definitions& definitions) {
  std::vector<Loop> loops;
  for (const StackId id : definitions.stacks().path_to(stack)) {
    const StackFrame& frame = definitions.stacks().frames[id];
    if (frame.function == sequential) loops.push_back({.header = frame.line, .is_own = false});
    for (const SourceLine& header : definitions.loops_around(id)) {
      if (contains(lower(header.source), "epoch")) continue;
      loops.push_back({.header = header, .is_own = frame.origin == Origin::own});
    }
  }
  return loops;
}

bool takes_batches(const SourceLine& header) {
  const std::string text = lower(header.source);
  return contains(text, "loader") || (contains(text, "batch") && !contains(text, "micro"));
}

/// By all stacks, since those of the calls may be from a first step outside the user's loop.
std::set<SourceLine> nested_loops(const Definitions& definitions) {
  std::set<SourceLine> nested;
  for (StackId id = 1; id < definitions.stacks().frames.size(); ++id) {
    if (definitions.loops_around(id).empty() && definitions.stacks().frames[id].function != sequential) continue;
    bool is_inside = false;
    for (const Loop& loop : loops_in(id, definitions)) {
      if (is_inside && !takes_batches(loop.header)) nested.insert(loop.header);
      is_inside |= loop.is_own;
    }
  }
  return nested;
}

}  // namespace

std::optional<SourceLine> inner_loop_of(const std::map<StackId, double>& calls_by_stack, double periods,
                                        const Definitions& definitions) {
  double all_calls = 0;
  std::map<SourceLine, double> calls_inside;
  std::vector<SourceLine> in_order;
  for (const auto& [stack, calls] : calls_by_stack) {
    if (stack == 0) continue;
    all_calls += calls;
    std::set<SourceLine> counted;
    for (const Loop& loop : loops_in(stack, definitions)) {
      if (!calls_inside.contains(loop.header)) in_order.push_back(loop.header);
      if (counted.insert(loop.header).second) calls_inside[loop.header] += calls;
    }
  }
  const std::set<SourceLine> nested = nested_loops(definitions);
  const auto found = std::find_if(in_order.rbegin(), in_order.rend(), [&](const SourceLine& header) {
    return nested.contains(header) && all_calls - calls_inside[header] < least_calls_outside * periods;
  });
  return found != in_order.rend() ? std::optional(*found) : std::nullopt;
}

bool is_inside_a_compiled_call(const Phase& phase, double period, const Definitions& definitions) {
  const auto commonest = std::ranges::max_element(phase.operators, {}, &OperatorUse::count);
  if (commonest == phase.operators.end() || commonest->stack == 0 || definitions.framework() != Framework::jax)
    return false;
  return std::ranges::any_of(phase.operators, [&](const OperatorUse& use) {
    return use.place == commonest->place && use.count >= least_calls_of_a_function &&
           use.count < least_calls_outside * phase.span.seconds() / period;
  });
}

}  // namespace gpufacts::profile
