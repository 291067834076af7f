// Passes over memory that need not be made.
#include <set>

#include "analysis/findings/groups.hpp"
#include "analysis/findings/rules.hpp"
#include "analysis/places.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "catalog/operators.hpp"

namespace gpufacts::findings {
namespace {

/// Well-tuned eager transformers spend up to about a fifth of the time in elementwise kernels, all over the model.
constexpr double least_unfused_share = 0.28;
/// In one function, less is worth fusing.
constexpr double least_unfused_share_of_a_function = 0.16;
/// The share of their time that fusing saves, for a model's scattered operations.
constexpr double gain_of_fusing = 0.65;
/// A fused formula still takes about the time of this many of its operations, in each direction.
constexpr double operations_left_after_fusing = 1.5;
constexpr std::size_t least_operations_to_fuse = 3;
/// Adam makes 7 passes over a parameter's state when fused, and about 20 when not.
constexpr double gain_of_a_fused_optimizer = 0.6;
/// Fused attention reaches about this share of the peak.
constexpr double attention_share_of_peak = 0.35;
/// The scores of attention have at least this many keys.
constexpr std::int64_t least_keys = 64;
/// Batch normalisation passes over its tensors twice, so it reaches only this share of its limit.
constexpr double share_of_limit_with_channels_last = 0.4;

constexpr std::string_view optimizers = "torch.optim.";

bool is_shaped_like(const TensorShape& tensor, const TensorShape& scores) {
  return tensor.sizes.size() >= 3 && tensor.sizes.back() == scores.sizes.back() &&
         catalog::elements_in(tensor) == catalog::elements_in(scores);
}

bool multiplies_into(const OperatorUse& use, const TensorShape& scores) {
  if (!contains(use.name, "bmm") || use.inputs.size() < 2) return false;
  TensorShape result = use.inputs[use.inputs.size() - 2];
  const std::vector<std::int64_t>& right = use.inputs.back().sizes;
  if (result.sizes.empty() || right.empty()) return false;
  result.sizes.back() = right.back();
  return is_shaped_like(result, scores);
}

/// Those of the largest softmax that takes the result of a batched product.
std::optional<TensorShape> attention_scores(const Case& subject) {
  for (const OperatorUse& softmax : subject.phase->operators) {
    if (softmax.name != "_softmax" || softmax.inputs.empty()) continue;
    const TensorShape& scores = softmax.inputs[0];
    if (scores.sizes.size() < 3 || scores.sizes.back() < least_keys) continue;
    const auto makes_them = [&](const OperatorUse& use) { return multiplies_into(use, scores); };
    if (std::ranges::any_of(subject.phase->operators, makes_them)) return scores;
  }
  return std::nullopt;
}

bool handles(const OperatorUse& use, const std::optional<TensorShape>& scores) {
  if (!scores) return false;
  return multiplies_into(use, *scores) ||
         std::ranges::any_of(use.inputs, [&](const TensorShape& input) { return is_shaped_like(input, *scores); });
}

const StackFrame& frame_of(const Case& subject, const OperatorUse& use) {
  return subject.process->stacks.frames.at(line_frame_of(subject.process->stacks, use.stack));
}

/// Its file and its name.
using Function = std::pair<std::string, std::string>;

Function function_of(const Case& subject, const OperatorUse& use) {
  return {use.place.file, frame_of(subject, use).function};
}

/// Where sizes are unknown, a function with a batched product and a softmax.
std::optional<Function> attention_without_sizes(const Case& subject) {
  const Operators softmaxes(subject,
                            [](const OperatorUse& use) { return use.name == "_softmax" && use.inputs.empty(); });
  if (softmaxes.empty()) return std::nullopt;
  const Function function = function_of(subject, softmaxes.largest());
  const Operators products(subject, [&](const OperatorUse& use) {
    return contains(use.name, "bmm") && function_of(subject, use) == function;
  });
  return products.empty() ? std::nullopt : std::optional(function);
}

/// If those of one size were one kernel forwards and one backwards.
double saved_by_fusing(const Operators& group) {
  struct Formula {
    double seconds = 0;
    double count = 0;
    double turns = never;
  };
  std::map<std::pair<std::string, bool>, Formula> formulas;
  for (const OperatorUse* use : group.all()) {
    Formula& formula = formulas[{use->sizes, use->is_backward}];
    formula.seconds += use->seconds;
    formula.count += use->count;
    if (use->seconds >= least_saving * group.largest().seconds) formula.turns = std::min(formula.turns, use->count);
  }
  double saved = 0;
  for (const auto& [key, formula] : formulas) {
    // Minor ones vanish in a neighbour's kernel.
    const double left = formula.turns == never ? 0 : operations_left_after_fusing * formula.turns / formula.count;
    saved += formula.seconds * std::max(0.0, 1 - left);
  }
  return saved;
}

std::string optimizer_advice(const Case& subject, const Operators& group) {
  const auto uses = [&](std::string_view module) {
    return passes_through(subject.process->stacks, group.largest().stack, formatted("{}{}.", optimizers, module));
  };
  if (uses("adam") || uses("adamw") || uses("sgd")) return "Pass fused=True to the optimiser, in place of any foreach.";
  return "This optimiser has no fused form on the GPU. Compile its step: step = torch.compile(optimizer.step).";
}

}  // namespace

std::optional<Finding> unfused_attention(const Case& subject) {
  const std::optional<TensorShape> scores = attention_scores(subject);
  const std::optional<Function> function = attention_without_sizes(subject);
  const Operators group(subject, [&](const OperatorUse& use) {
    const bool is_a_projection = use.outer_name == "linear" || is_among(use.name, "mm addmm");
    return scores ? handles(use, scores) : function_of(subject, use) == function && !is_a_projection;
  });
  if (group.empty()) return {};
  const double flops = group.sum([](const OperatorUse& use) { return use.flops.value_or(0); });
  const Reading<double> peak = catalog::peak_for(subject.gpu(), "fp16");
  const double fused_seconds =
      peak && scores ? flops / (attention_share_of_peak * *peak) : (1 - gain_of_fusing) * group.seconds();
  const bool fell_back = std::ranges::any_of(
      group.all(), [](const OperatorUse* use) { return use->outer_name == "scaled_dot_product_attention"; });
  const bool is_transformers = contains(frame_of(subject, group.largest()).function, "transformers.");
  const bool is_a_module = passes_through(subject.process->stacks, group.largest().stack,
                                          "torch.nn.functional.multi_head_attention_forward");
  return group.finding(
      FindingId::unfused, group.seconds() - fused_seconds,
      formatted("Unfused attention: {} of the time went to writing and reading its scores{}.",
                percent_text(group.share()), scores ? " of " + catalog::sizes_text(scores->sizes) : ""),
      fell_back         ? "scaled_dot_product_attention fell back to its plain form. Give it four sizes in 16 "
                          "bits, and leave its fused backends enabled."
      : is_a_module     ? "Pass need_weights=False to nn.MultiheadAttention, which then never stores the scores."
      : is_transformers ? "Pass attn_implementation=\"sdpa\" to the model, which never stores the scores."
                        : "Use torch.nn.functional.scaled_dot_product_attention, which never stores the scores.");
}

std::optional<Finding> unfused_optimizer(const Case& subject) {
  const Operators group(subject, [&](const OperatorUse& use) {
    return kernel_of(use).trait == KernelTrait::single_operation && is_in_optimizer(subject.process->stacks, use.stack);
  });
  if (group.empty()) return {};
  auto finding =
      group.finding(FindingId::unfused, gain_of_a_fused_optimizer * group.seconds(),
                    formatted("Unfused optimiser: {} of the time went to separate passes over the parameters.",
                              percent_text(group.share())),
                    optimizer_advice(subject, group));
  if (finding) finding->place = group.own_place();
  return finding;
}

std::optional<Finding> unfused_operations(const Case& subject) {
  const std::optional<TensorShape> scores = attention_scores(subject);
  const auto is_fusable = [&](const OperatorUse& use) {
    return kernel_of(use).kernel_class == KernelClass::elementwise &&
           kernel_of(use).trait == KernelTrait::single_operation &&
           !is_in_optimizer(subject.process->stacks, use.stack) && !handles(use, scores);
  };
  const Operators all(subject, is_fusable);
  std::map<Function, double> seconds_by_function;
  for (const OperatorUse* use : all.all()) seconds_by_function[function_of(subject, *use)] += use->seconds;
  if (all.empty()) return {};
  const auto largest =
      std::ranges::max_element(seconds_by_function, {}, [](const auto& entry) { return entry.second; })->first;
  // A formula's shifts and concatenations fuse with it too.
  const auto fuses_with_a_formula = [&](const OperatorUse& use) {
    const KernelKind& kind = kernel_of(use);
    const bool moves_elements = kind.kernel_class == KernelClass::copy && kind.transfer == Transfer::none;
    const bool is_eager_jax = subject.framework() == Framework::jax && kind.kernel_class == KernelClass::elementwise;
    return is_fusable(use) || (!use.is_in_graph && (moves_elements || is_eager_jax));
  };
  const auto is_a_large_formula = [&](const Function& one) {
    const auto found = seconds_by_function.find(one);
    return found != seconds_by_function.end() && subject.share_of(found->second) >= least_unfused_share_of_a_function;
  };
  const Operators function(subject, [&](const OperatorUse& use) {
    return fuses_with_a_formula(use) && is_a_large_formula(function_of(subject, use));
  });
  const auto count_kinds = [](const Operators& group) {
    std::set<std::string_view> names;
    for (const OperatorUse* use : group.all()) names.insert(use->name);
    return names.size();
  };
  const bool is_one_function = count_kinds(function) >= least_operations_to_fuse - 1 && !largest.first.empty();
  if (!is_one_function && (all.share() < least_unfused_share || count_kinds(all) < least_operations_to_fuse)) return {};
  const Operators& group = is_one_function ? function : all;
  constexpr ByFramework advice{
      .pytorch = "Fuse them with torch.compile, or replace the formula with a built-in function.",
      .jax = "Fuse them with jax.jit around the whole step.",
      .cupy = "Write the formula as one cupy.fuse function or ElementwiseKernel.",
      .otherwise = "Fuse them into fewer kernels."};
  auto finding = group.finding(
      FindingId::unfused, is_one_function ? saved_by_fusing(group) : gain_of_fusing * group.seconds(),
      formatted(
          "Unfused operations: {} of the time went to elementwise kernels that each pass over memory, such as {}.",
          percent_text(group.share()), operator_text(group.largest())),
      advice.of(subject));
  if (finding && is_one_function) finding->place = group.largest().place;
  return finding;
}

std::optional<Finding> layout(const Case& subject) {
  const auto converting = [](const OperatorUse& use) {
    double seconds = 0;
    for (const OperatorUse::Kernel& kernel : use.kernels) {
      const bool converts =
          kernel.kind.trait == KernelTrait::channels_first && kernel.kind.kernel_class == KernelClass::copy;
      if (converts) seconds += kernel.seconds;
    }
    return seconds;
  };
  const auto normalises = [](const OperatorUse& use) {
    const KernelKind& kind = kernel_of(use);
    const bool is_native = use.name.starts_with("native_batch_norm") && !contains(kind.name, "channels_last");
    return is_native || (kind.trait == KernelTrait::channels_first && kind.kernel_class == KernelClass::reduction);
  };
  const Operators conversions(subject, [&](const OperatorUse& use) { return converting(use) > 0; });
  const Operators normalisations(subject, normalises);
  if (conversions.empty()) return {};
  const double saved = conversions.sum(converting) + normalisations.sum([](const OperatorUse& use) {
    return use.limit_seconds ? std::max(0.0, use.seconds - *use.limit_seconds / share_of_limit_with_channels_last)
                             : use.seconds / 2;
  });
  constexpr ByFramework advice{.pytorch = "Move the model and its input to memory_format=torch.channels_last.",
                               .otherwise = "Store tensors in channels-last order (NHWC), which the tensor cores use."};
  const Operators group(subject, [&](const OperatorUse& use) { return converting(use) > 0 || normalises(use); });
  auto finding = group.finding(
      FindingId::layout, saved,
      formatted("Memory layout: {} of the time went to converting and normalising channels-first tensors.",
                percent_text(subject.share_of(conversions.sum(converting) + normalisations.seconds()))),
      advice.of(subject));
  if (finding) finding->place = group.own_place();
  return finding;
}

}  // namespace gpufacts::findings
