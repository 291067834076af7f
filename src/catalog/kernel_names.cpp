#include "catalog/kernel_names.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <memory>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts::catalog {
namespace {

constexpr std::size_t longest_name = 120;
constexpr std::string_view digits = "0123456789";
constexpr std::string_view identifier_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
constexpr std::string_view letters = identifier_letters.substr(0, identifier_letters.find('0'));

struct Wrapper {
  std::string_view function;
  std::string_view shown_as;  ///< Empty where the operation says it all.
};

constexpr auto wrappers = std::to_array<Wrapper>({
    {"vectorized_elementwise_kernel", "elementwise"},
    {"unrolled_elementwise_kernel", "elementwise"},
    {"elementwise_kernel", "elementwise"},
    {"elementwise_kernel_with_index", "elementwise"},
    {"distribution_elementwise_grid_stride_kernel", "random"},
    {"reduce_kernel", "reduce"},
    {"multi_tensor_apply_kernel", "multi_tensor"},
    {"Kernel", ""},
    {"Kernel2", ""},
    {"device_kernel", ""},
    {"kernel", ""},
});

/// Among a wrapper's arguments, these tell nothing of the operation.
bool is_plumbing(std::string_view word) {
  static const auto& words = *new auto(split(
      "at native c10 std array anonymous namespace lambda operator const void bool char short int long unsigned float "
      "double true false BFloat16 Half TensorIterator TensorIteratorBase BinaryFunctor AUnaryFunctor BUnaryFunctor "
      "binary_internal ReduceOp func_wrapper_t cutlass flash internal gemm kernel cuda templates CUDAGeneratorImpl "
      "vllm",
      ' '));
  return std::ranges::count(words, word) > 0 || contains(digits, word.substr(0, 1)) || word.starts_with("gpu_kernel") ||
         word.starts_with("_GLOBAL_") || word.starts_with("enable_sm") || word.starts_with("cutlass__") ||
         word == "conv" || contains(word, "ListMetadata");
}

struct Parts {
  std::string_view outermost_namespace{};
  std::string_view function{};
  std::vector<std::string_view> arguments{};

  void qualify(std::string_view inner) {
    if (outermost_namespace.empty()) outermost_namespace = function;
    function = inner;
    arguments.clear();
  }
};

Parts parts_of_demangled(std::string_view name) {
  constexpr std::string_view anonymous = "(anonymous namespace)";
  Parts parts;
  int depth = 0;
  for (std::size_t i = 0; i < name.size();) {
    const std::size_t length = std::min(name.find_first_not_of(identifier_letters, i), name.size()) - i;
    if (name.substr(i).starts_with(anonymous)) {
      i += anonymous.size();
    } else if (length > 0) {
      if (depth == 0) parts.qualify(name.substr(i, length));
      if (depth > 0) parts.arguments.push_back(name.substr(i, length));
      i += length;
    } else if (name[i] == '(' && depth == 0) {
      break;
    } else {
      // All before a space was the return type.
      if (name[i] == ' ' && depth == 0) parts = {};
      if (name[i] == '<') ++depth;
      if (name[i] == '>') --depth;
      ++i;
    }
  }
  return parts;
}

/// Each identifier stands behind its length, and the function's is the last of the first unbroken row.
Parts parts_of_mangled(std::string_view name) {
  Parts parts;
  bool is_in_first_row = true;
  for (std::size_t i = name.find_first_of(digits); i < name.size();) {
    std::size_t length = 0;
    const char* start = std::from_chars(name.data() + i, name.data() + name.size(), length).ptr;
    const auto offset = static_cast<std::size_t>(start - name.data());
    // Literals and references to earlier parts have numbers too.
    const bool is_length = length > 0 && !contains("E_", name.substr(offset, 1));
    const std::string_view word = name.substr(offset, is_length || is_in_first_row ? length : 0);
    if (is_in_first_row) parts.qualify(word);
    if (!is_in_first_row && !word.empty()) parts.arguments.push_back(word);
    i = name.find_first_of(digits, offset + word.size());
    is_in_first_row &= i == offset + word.size();
  }
  return parts;
}

Parts parts_of(std::string_view name) {
  if (name.find_first_of("(<") != std::string_view::npos) return parts_of_demangled(name);
  return name.starts_with("_Z") ? parts_of_mangled(name) : Parts{.function = name};
}

bool has_word_starting_with(std::string_view name, std::string_view part) {
  for (auto place = name.find(part); place != std::string_view::npos; place = name.find(part, place + 1)) {
    if (place == 0 || !contains(letters, name.substr(place - 1, 1))) return true;
  }
  return false;
}

std::string name_from(const Parts& parts) {
  const auto* wrapper = std::ranges::find(wrappers, parts.function, &Wrapper::function);
  const auto operation = std::ranges::find_if_not(parts.arguments, is_plumbing);
  if (wrapper == wrappers.end() || operation == parts.arguments.end()) return std::string(parts.function);
  return wrapper->shown_as.empty() ? std::string(*operation) : formatted("{}<{}>", wrapper->shown_as, *operation);
}

/// Libraries put every tuning choice into a name. The operation, its types and its tile come first.
std::string without_tuning(std::string name) {
  constexpr std::string_view cudnn_opening = "cudnn_generated_fort_native_";
  if (name.starts_with(cudnn_opening)) name.replace(0, cudnn_opening.size(), "cudnn_");
  if (!contains(name, "_xmma_") && !name.starts_with("cudnn_")) return name;
  return name.substr(0, std::min({name.find("_stage"), name.find("_warpgroupsize"), name.find("_knob_")}));
}

}  // namespace

std::string demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  return name ? name.get() : symbol;
}

std::string short_kernel_name(std::string_view name) {
  std::string shown = name_from(parts_of(name));
  if (shown.empty()) shown = name.empty() ? "(unnamed)" : name;
  return valid_utf8(without_tuning(shown).substr(0, longest_name));
}

KernelIdentifier identifier_of(std::string_view name) {
  const Parts parts = parts_of(name);
  return {.outermost_namespace = parts.outermost_namespace, .function = parts.function};
}

bool matches(std::string_view name, std::string_view parts) {
  return std::ranges::any_of(split(parts, '|'), [&](std::string_view part) {
    if (part.starts_with('^')) return name.starts_with(part.substr(1));
    return part.starts_with('~') ? has_word_starting_with(name, part.substr(1)) : contains(name, part);
  });
}

}  // namespace gpufacts::catalog
