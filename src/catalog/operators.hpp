#pragma once

#include "model/phase.hpp"
#include "model/snapshot.hpp"

// How much work PyTorch's operators do.
namespace gpufacts::catalog {

struct Argument {
  std::optional<TensorShape> tensor{};
  /// Of a tensor, without what broadcasting repeats.
  double bytes = 0;
  std::optional<std::int64_t> number{};
};

struct Operator {
  std::string name{};  ///< Without "aten::".
  std::string outer_name{};
  std::vector<Argument> inputs{};
  std::vector<Argument> outputs{};
};

/// Takes the tracer's list of arguments.
std::vector<Argument> parse_arguments(std::string_view list);

/// Of one call.
struct Work {
  std::string sizes{};
  std::string type{};
  /// Only products, convolutions and attention are counted: 2mnk for a product, and half under a causal mask.
  std::optional<double> flops{};
  std::optional<double> bytes{};
};

/// The operator's largest kernel tells whether it did the work itself, and on which units.
Work work_of(const Operator& call, const KernelKind& kernel);

/// In operations a second, for a type as in Work.
Reading<double> peak_for(const Gpu& gpu, std::string_view type);
/// "16 x 1024"
std::string sizes_text(const std::vector<std::int64_t>& sizes);
double elements_in(const TensorShape& tensor);

}  // namespace gpufacts::catalog
