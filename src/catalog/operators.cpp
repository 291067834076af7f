#include "catalog/operators.hpp"

#include <span>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts::catalog {
namespace {

struct ElementType {
  std::int64_t code;  ///< Its c10::ScalarType.
  std::string_view name;
  double bytes;
};
constexpr auto element_types = std::to_array<ElementType>({{0, "uint8", 1},
                                                           {1, "int8", 1},
                                                           {2, "int16", 2},
                                                           {3, "int32", 4},
                                                           {4, "int64", 8},
                                                           {5, "fp16", 2},
                                                           {6, "fp32", 4},
                                                           {7, "fp64", 8},
                                                           {8, "complex32", 4},
                                                           {9, "complex64", 8},
                                                           {10, "complex128", 16},
                                                           {11, "bool", 1},
                                                           {15, "bf16", 2},
                                                           {23, "fp8", 1},
                                                           {24, "fp8", 1},
                                                           {27, "uint16", 2},
                                                           {28, "uint32", 4},
                                                           {29, "uint64", 8},
                                                           {45, "fp4", 1}});

Argument parse_argument(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() != 2) return {.number = parse_integer(text)};
  const auto* type = std::ranges::find(element_types, parse_integer(parts[0]).value_or(-1), &ElementType::code);
  if (type == element_types.end()) return {};
  Argument argument{.tensor = TensorShape{.type = std::string(type->name), .sizes = {}}, .bytes = type->bytes};
  if (parts[1].empty()) return argument;
  for (const std::string_view word : split(parts[1], 'x')) {
    const bool is_broadcast = word.starts_with('-');
    const std::int64_t size = parse_integer(word.substr(is_broadcast ? 1 : 0)).value_or(0);
    // An undefined tensor looks like an empty one.
    if (size <= 0) return {};
    argument.tensor->sizes.push_back(size);
    if (!is_broadcast) argument.bytes *= static_cast<double>(size);
  }
  return argument;
}

const TensorShape* tensor_at(const std::vector<Argument>& arguments, std::size_t place, std::size_t least_rank = 1) {
  const bool is_there = place < arguments.size() && arguments[place].tensor;
  return is_there && arguments[place].tensor->sizes.size() >= least_rank ? &*arguments[place].tensor : nullptr;
}

bool is_set(const Operator& call, std::size_t place) {
  return place < call.inputs.size() && call.inputs[place].number.value_or(0) != 0;
}

std::optional<Work> work_of_product(const Operator& call) {
  const bool adds = is_among(call.name, "addmm addmm_ _addmm_activation baddbmm baddbmm_ addmv addmv_");
  if (!adds && !is_among(call.name, "mm bmm mv _scaled_mm _scaled_mm_v2 _int_mm _grouped_mm _scaled_grouped_mm"))
    return {};
  const TensorShape* left = tensor_at(call.inputs, adds ? 1 : 0, 2);
  const TensorShape* right = tensor_at(call.inputs, adds ? 2 : 1);
  if (left == nullptr || right == nullptr) return {};
  std::vector<std::int64_t> sizes = left->sizes;
  sizes.push_back(right->sizes.size() > 1 ? right->sizes.back() : 1);
  return Work{.sizes = sizes_text(sizes),
              .type = left->type,
              .flops = 2 * elements_in(*left) * static_cast<double>(sizes.back())};
}

/// Each element of the output, or of a transposed convolution's input, takes one filter.
std::optional<Work> work_of_convolution(const Operator& call) {
  constexpr std::size_t transposed_in_backward = 7;
  const bool is_backward = call.name == "convolution_backward";
  const bool is_forward = call.name.starts_with("cudnn_convolution") ||
                          is_among(call.name, "_conv_depthwise2d conv_depthwise3d _slow_conv2d_forward");
  const TensorShape* input = tensor_at(call.inputs, is_backward ? 1 : 0, 3);
  const TensorShape* weight = tensor_at(call.inputs, is_backward ? 2 : 1, 3);
  const TensorShape* output = tensor_at(is_backward ? call.inputs : call.outputs, 0, 3);
  if ((!is_backward && !is_forward) || input == nullptr || weight == nullptr || output == nullptr) return {};
  const bool is_transposed = is_backward ? is_set(call, transposed_in_backward) : call.name.ends_with("_transpose");
  const double filter = elements_in(*weight) / static_cast<double>(weight->sizes.front());
  const auto has_output = [&](std::size_t place) { return tensor_at(call.outputs, place) != nullptr ? 1 : 0; };
  const int passes = is_backward ? has_output(0) + has_output(1) : 1;
  return Work{.sizes = formatted("{} by {}", sizes_text(input->sizes), sizes_text(weight->sizes)),
              .type = input->type,
              .flops = 2 * elements_in(is_transposed ? *input : *output) * filter * passes};
}

struct AttentionForm {
  std::string_view name;
  /// Which input is the flag of a causal mask. A backward form takes the gradient first, then query, key and value.
  std::size_t causal;
  /// In a tensor's sizes. The other of 1 and 2 is the heads'.
  std::size_t tokens;
};
constexpr auto attention_forms = std::to_array<AttentionForm>({
    {"_flash_attention_forward", 8, 1},
    {"_flash_attention_backward", 11, 1},
    {"_efficient_attention_forward", 9, 1},
    {"_efficient_attention_backward", 14, 1},
    {"_cudnn_attention_forward", 10, 2},
    {"_cudnn_attention_backward", 14, 2},
    {"_scaled_dot_product_cudnn_attention", 6, 2},
    {"_scaled_dot_product_cudnn_attention_backward", 14, 2},
});

/// Forwards there are two products: the scores, and their sum of values. Backwards there are five, with the scores
/// again.
std::optional<Work> work_of_attention(const Operator& call) {
  const auto* form = std::ranges::find(attention_forms, call.name, &AttentionForm::name);
  if (form == attention_forms.end()) return {};
  const bool is_backward = call.name.ends_with("backward");
  const TensorShape* query = tensor_at(call.inputs, is_backward ? 1 : 0, 4);
  const TensorShape* value = tensor_at(call.inputs, is_backward ? 3 : 2, 4);
  // Packed sequences have three sizes, and their lengths are on the GPU.
  if (query == nullptr || value == nullptr) return {};
  const auto queries = static_cast<double>(query->sizes[form->tokens]);
  const auto keys = static_cast<double>(value->sizes[form->tokens]);
  const auto key_width = static_cast<double>(query->sizes[3]);
  const auto value_width = static_cast<double>(value->sizes[3]);
  const bool is_causal = is_set(call, form->causal);
  const double shorter = std::min(queries, keys);
  const double scores = queries * keys - (is_causal ? shorter * shorter / 2 : 0);
  const std::int64_t heads = query->sizes[3 - form->tokens];
  const double width = is_backward ? 3 * key_width + 2 * value_width : key_width + value_width;
  return Work{.sizes = sizes_text({query->sizes[0], heads, query->sizes[form->tokens], query->sizes[3]}) +
                       (keys != queries ? formatted(", {} keys", keys) : "") + (is_causal ? ", causal" : ""),
              .type = query->type,
              .flops = 2 * static_cast<double>(query->sizes[0]) * static_cast<double>(heads) * scores * width};
}

double bytes_in(std::span<const Argument> arguments) {
  double bytes = 0;
  for (const Argument& argument : arguments) bytes += argument.bytes;
  return bytes;
}

/// Each tensor is read or written once, but for those of which an operator touches only a part.
std::optional<double> least_bytes(const Operator& call) {
  const double outputs = bytes_in(call.outputs);
  if (call.inputs.empty() || outputs == 0) return std::nullopt;
  const double other_inputs = bytes_in(std::span(call.inputs).subspan(1));
  const std::string_view name = call.name;
  if (is_among(name, "index index_select embedding gather take cat")) return 2 * outputs;
  if (is_among(name, "copy_ fill_ zero_ normal_ uniform_ bernoulli_") || name.starts_with("nll_loss")) {
    return outputs + (name.starts_with("nll_loss") ? 0 : other_inputs);
  }
  const bool scatters = contains(name, "scatter") || contains(name, "index_");
  if (scatters && name.ends_with('_')) return other_inputs > 0 ? std::optional(2 * other_inputs) : std::nullopt;
  return bytes_in(call.inputs) + outputs;
}

Work largest_tensor(const Operator& call) {
  const Argument* largest = nullptr;
  for (const auto* arguments : {&call.inputs, &call.outputs}) {
    for (const Argument& argument : *arguments) {
      if (argument.tensor && (largest == nullptr || argument.bytes > largest->bytes)) largest = &argument;
    }
  }
  if (largest == nullptr) return {};
  return {.sizes = sizes_text(largest->tensor->sizes), .type = largest->tensor->type};
}

}  // namespace

std::vector<Argument> parse_arguments(std::string_view list) {
  std::vector<Argument> arguments;
  if (list.empty()) return arguments;
  for (const std::string_view text : split(list, ',')) arguments.push_back(parse_argument(text));
  return arguments;
}

Work work_of(const Operator& call, const KernelKind& kernel) {
  std::optional<Work> work = kernel.kernel_class == KernelClass::attention ? work_of_attention(call) : std::nullopt;
  if (!work) work = work_of_product(call);
  if (!work) work = work_of_convolution(call);
  // A product of complex numbers takes four real ones.
  if (work && work->type.starts_with("complex")) *work->flops *= 4;
  if (work && work->type == "fp32" && kernel.trait == KernelTrait::tf32) work->type = "tf32";
  if (!work) work = largest_tensor(call);
  work->bytes = least_bytes(call);
  return *work;
}

Reading<double> peak_for(const Gpu& gpu, std::string_view type) {
  const auto either = [&](GpuKey tensor_cores, GpuKey lanes) {
    return gpu.number(tensor_cores).is(Reason::not_supported) ? gpu.number(lanes) : gpu.number(tensor_cores);
  };
  if (type == "fp32" || type == "complex64") return gpu.number("peak.fp32");
  if (type == "fp64" || type == "complex128") return either("peak.tensor.fp64", "peak.fp64");
  const Field* field = find_field(Scope::gpu, "peak.tensor." + std::string(type));
  return field != nullptr ? gpu.get(*field).map(as_number) : Reason::not_in_catalogue;
}

std::string sizes_text(const std::vector<std::int64_t>& sizes) {
  std::string text;
  for (const std::int64_t size : sizes) text += formatted("{}{}", text.empty() ? "" : " x ", size);
  return text;
}

double elements_in(const TensorShape& tensor) {
  double elements = 1;
  for (const std::int64_t size : tensor.sizes) elements *= static_cast<double>(size);
  return elements;
}

}  // namespace gpufacts::catalog
