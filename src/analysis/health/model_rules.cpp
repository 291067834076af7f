#include <algorithm>
#include <cmath>

#include "analysis/health/rules.hpp"
#include "base/format.hpp"
#include "base/grouping.hpp"
#include "base/text.hpp"
#include "catalog/boards.hpp"

// Whether the cards are the ones that were paid for.
namespace gpufacts::health {
namespace {

/// Each makes another card of the name before it.
constexpr std::string_view variant_words = "ti super d laptop mobile max ada se";
/// The driver keeps some of the memory that a card is sold with, and ECC may take more.
constexpr double most_memory_deviation = 0.08;

std::vector<std::string> words_of(std::string_view name) {
  std::string text = lower(name);
  std::ranges::replace_if(
      text, [](char letter) { return letter == '-' || letter == '_'; }, ' ');
  std::vector<std::string> words;
  for (std::string_view rest = text, word = take_word(rest); !word.empty(); word = take_word(rest)) {
    if (word == "gb" && !words.empty()) {
      words.back() += word;
    } else if (word != "nvidia") {
      words.emplace_back(word);
    }
  }
  return words;
}

// A name does not always give the form or the memory: an "NVIDIA H200" is an SXM module of 141 GB.
bool is_true_of(const Gpu& gpu, const catalog::Product& product, const std::string& word) {
  if (word.starts_with("sxm")) return is_sxm(product) && (word == "sxm" || !contains(product.name, "SXM"));
  if (!word.ends_with("gb") && !word.ends_with('g')) return false;
  const double size = parse_size(word).value_or(0);
  return size > 0 && std::abs(gpu.number("memory.total").value_or(0) - size) <= most_memory_deviation * size;
}

bool is_the_model(const Gpu& gpu, const catalog::Product& product, const std::vector<std::string>& expected) {
  const std::vector<std::string> words = words_of(product.name);
  const auto is_met = [&](const std::string& word) {
    return std::ranges::count(words, word) > 0 || is_true_of(gpu, product, word);
  };
  // A vGPU's name ends in its share of the card, as "A40-8Q" does.
  const auto is_unasked_variant = [&](const std::string& word) {
    const bool is_a_share = is_a_vgpu(gpu) && word == words.back();
    return (is_a_share || is_among(word, variant_words)) && std::ranges::count(expected, word) == 0;
  };
  return std::ranges::all_of(expected, is_met) && std::ranges::none_of(words, is_unasked_variant);
}

Ruling judge_model(const Evidence& evidence) {
  const std::optional<std::string>& model = evidence.criteria.expected_model;
  if (!model) return not_applicable();
  const std::vector<std::string> expected = words_of(*model);
  Grouping<std::string, unsigned> others;
  std::optional<std::string> doubt;
  for (const Gpu& gpu : evidence.snapshot.gpus) {
    const catalog::Product product = catalog::Product::of(gpu);
    if (!gpu["name"] || product.is_name_shortened) {
      doubt = formatted("the name of GPU {} is {}", gpu.index(), gpu["name"] ? "shortened" : "not known");
    } else if (!is_the_model(gpu, product, expected)) {
      others[*gpu.text("name")].push_back(gpu.id().index);
    }
  }
  std::vector<std::string> found;
  for (const auto& [name, gpus] : others) found.push_back(formatted("{}: {}", gpus_called(gpus), name));
  if (!found.empty()) {
    return fail(formatted("expected {}, but found {}", *model, join(found, "; ")),
                "Ask the provider for the cards that you ordered. `gpufacts info` describes these.");
  }
  if (evidence.snapshot.gpus.empty())
    return fail(formatted("expected {}, but found no GPU", *model), "Fix the driver first.");
  // It was asked for, so it must not pass unchecked.
  if (doubt) return warn(formatted("expected {}, but {}", *model, *doubt), "`nvidia-smi -L` gives the whole names.");
  return pass(formatted("each GPU is the expected {}", *model));
}

}  // namespace

std::span<const HostRule> model_rules() {
  static constexpr auto rules = std::to_array<HostRule>({{"gpu_model", judge_model}});
  return rules;
}

}  // namespace gpufacts::health
