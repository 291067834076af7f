// Work that need not be done at all.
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

/// Without recomputation, activations take several times the memory.
constexpr double most_memory_share_to_keep_activations = 0.3;
/// A forward pass is this share of itself and its backward pass.
constexpr double forward_share = 1.0 / 3;
/// A line may also run outside any checkpoint, so its time counts only up to this factor.
constexpr double largest_error_of_labels = 1.5;
/// So many lengths in a row, each one longer than the last, are no chance.
constexpr std::int64_t least_growing_lengths = 3;
/// With a cache, a token still reads all the weights.
constexpr double gain_of_a_cache = 0.8;
/// Shorter sequences leave little to save, and attention in windows has masks of such sizes.
constexpr std::int64_t shortest_padded_length = 256;
constexpr double least_share_of_gathered_sums = 0.4;
/// It still reads each row once, where they are now read, written, read again and added atomically.
constexpr double gain_of_a_sparse_product = 0.75;
/// A table is used sparsely if a step looks up less of its rows than this.
constexpr double most_share_of_rows = 0.05;
constexpr std::int64_t smallest_vocabulary = 8000;
constexpr double most_passes_of_an_optimizer = 25;
constexpr double gain_of_sparse_gradients = 0.85;

/// The length, if it is causal attention of a whole sequence to itself.
std::optional<std::int64_t> length_of_self_attention(const OperatorUse& use) {
  const bool is_one = use.flops && !use.is_backward && contains(use.sizes, "causal") && !contains(use.sizes, "keys");
  if (!is_one || use.inputs.empty() || use.inputs[0].sizes.size() != 4) return std::nullopt;
  return std::max(use.inputs[0].sizes[1], use.inputs[0].sizes[2]);
}

}  // namespace

std::optional<Finding> recomputation(const Case& subject) {
  // Both passes launch the same kernels in the same order, so either may get the other's label.
  const Operators both_passes(subject, [&](const OperatorUse& use) {
    return !use.is_backward && passes_through(subject.process->stacks, use.stack, "torch.utils.checkpoint.");
  });
  const double labelled = sum_under(subject, "torch.utils.checkpoint.recompute_fn", &StackUse::gpu_seconds);
  const double seconds = std::clamp(both_passes.seconds() / 2, labelled, largest_error_of_labels * labelled) +
                         sum_under(subject, "torch.utils.checkpoint.backward", &StackUse::gpu_seconds) * forward_share;
  const Reading<double> used =
      combine(subject.work.recording().peak_memory(), subject.gpu().number("memory.total"), std::divides());
  if (subject.saving_of(seconds) < least_saving || used.value_or(1) > most_memory_share_to_keep_activations) return {};
  return Finding{.id = FindingId::recomputation,
                 .saving = subject.saving_of(seconds),
                 .evidence = formatted("Recomputation: {} of the time went to running the forward pass again, though "
                                       "only {} of the memory is in use.",
                                       percent_text(subject.share_of(seconds)), percent_text(*used)),
                 .advice = "Turn activation checkpointing off, or keep it for only as many layers as the memory needs.",
                 .place = checkpoint_call_in(subject.process->stacks)};
}

std::optional<Finding> uncached_decoding(const Case& subject) {
  const Operators attention(subject, [](const OperatorUse& use) { return length_of_self_attention(use).has_value(); });
  std::set<std::int64_t> lengths;
  for (const OperatorUse* use : attention.all()) lengths.insert(*length_of_self_attention(*use));
  const auto starts_a_row = [&](std::int64_t length) {
    return std::distance(lengths.lower_bound(length), lengths.lower_bound(length + least_growing_lengths)) ==
           least_growing_lengths;
  };
  // Prompts of all lengths come in a server too, but there most attention is of one new token.
  const Operators cached(subject,
                         [](const OperatorUse& use) { return use.is_backward || contains(use.sizes, "keys"); });
  const auto in_rows = static_cast<std::size_t>(std::ranges::count_if(lengths, starts_a_row));
  const Operators choices(subject,
                          [](const OperatorUse& use) { return is_among(use.outer_name, "argmax multinomial topk"); });
  if (choices.empty() || !cached.empty() || in_rows == 0 || in_rows * least_growing_lengths < lengths.size()) return {};
  const Operators all(subject, [](const OperatorUse&) { return true; });
  auto finding = all.finding(
      FindingId::recomputation, gain_of_a_cache * all.seconds(),
      formatted(
          "Recomputation: the model runs on the whole sequence again for each new token, at lengths from {} to {}.",
          *lengths.begin(), *lengths.rbegin()),
      "Keep the keys and values of earlier tokens, and pass only the new one (use_cache=True and past_key_values in "
      "Transformers).");
  if (finding) finding->place = all.own_place();
  return finding;
}

// The trace has a mask's sizes, and not its values.
std::optional<Finding> padding(const Case& subject) {
  constexpr std::size_t mask = 3;
  const Operators masked(subject, [](const OperatorUse& use) {
    const bool has_a_mask = kernel_of(use).kernel_class == KernelClass::attention && !use.is_backward &&
                            use.inputs.size() > mask && use.inputs[mask].sizes.size() == 4;
    return has_a_mask && use.inputs[mask].sizes[0] > 1 && use.inputs[mask].sizes[2] >= shortest_padded_length;
  });
  const auto length_of = [](const OperatorUse* use) { return use->inputs[mask].sizes.back(); };
  const auto is_as_long = [&](const OperatorUse* use) { return length_of(use) == length_of(&masked.largest()); };
  if (masked.empty() || !std::ranges::all_of(masked.all(), is_as_long)) return {};
  return Finding{.id = FindingId::padding,
                 .kind = Finding::Kind::remark,
                 .evidence = formatted("Every batch has {} positions and a mask, as padding to a fixed length gives. "
                                       "The trace cannot see how much of it is padding.",
                                       length_of(&masked.largest())),
                 .advice = "If the sequences are much shorter, pad only to the longest of each batch.",
                 .place = masked.own_place()};
}

std::optional<Finding> gathered_sums(const Case& subject) {
  const Operators scatters(subject, [](const OperatorUse& use) {
    return is_among(use.name, "scatter_add_ scatter_add scatter_reduce_ index_add_ index_add");
  });
  if (scatters.empty()) return {};
  const std::string& sizes = scatters.largest().sizes;
  const Operators gathers(subject, [&](const OperatorUse& use) {
    return use.sizes == sizes && is_among(use.name, "gather index_select index");
  });
  const Operators all(subject, [&](const OperatorUse& use) { return use.sizes == sizes; });
  // A learned function of each edge does need the rows.
  const Operators on_edges(subject, [&](const OperatorUse& use) {
    return use.flops && use.sizes.starts_with(sizes.substr(0, sizes.find(' ') + 1));
  });
  if (gathers.empty() || !on_edges.empty() || all.share() < least_share_of_gathered_sums) return {};
  const bool is_geometric = passes_through(subject.process->stacks, gathers.largest().stack, "torch_geometric.");
  return all.finding(
      FindingId::slow_operator, gain_of_a_sparse_product * all.seconds(),
      formatted("Gathering and scattering: {} of the time went to writing rows of {} and summing them again.",
                percent_text(all.share()), sizes),
      is_geometric ? "Pass the graph as a sparse matrix (adj_t, from transforms.ToSparseTensor), so that one sparse "
                     "product does both."
                   : "One product with a sparse matrix in CSR form (torch.sparse.mm) does both, and stores no rows.");
}

std::optional<Finding> unread_logits(const Case& subject) {
  const Operators heads(subject, [](const OperatorUse& use) {
    return use.outer_name == "linear" && use.flops && use.inputs.size() >= 2 && use.inputs.back().sizes.size() == 2 &&
           use.inputs.rbegin()[1].sizes.size() == 2 && use.inputs.back().sizes[1] >= smallest_vocabulary;
  });
  if (heads.empty() || !Operators(subject, &OperatorUse::is_backward).empty()) return {};
  const OperatorUse& head = heads.largest();
  const std::int64_t words = head.inputs.back().sizes[1];
  const auto rows = static_cast<double>(head.inputs.rbegin()[1].sizes[0]);
  double rows_read = 0;
  for (const OperatorUse& use : subject.phase->operators) {
    for (const TensorShape& input : use.inputs) {
      if (use.flops || input.sizes.empty() || input.sizes.back() != words) continue;
      rows_read += catalog::elements_in(input) / static_cast<double>(words) * use.count / head.count;
    }
  }
  // A kernel whose sizes are unknown may read them all.
  const Operators unknown(subject, [&](const OperatorUse& use) {
    // The sizes of joined tensors are never known, but what runs this often belongs to the layers and not to the head.
    constexpr double most_joins_of_a_result = 2;
    return use.inputs.empty() && !(use.name == "cat" && use.count > most_joins_of_a_result * head.count);
  });
  const double seconds_to_read = head.bytes.value_or(0) / subject.gpu().number("peak.bandwidth").value_or(never);
  if (rows_read > most_share_of_rows * rows || unknown.seconds() > seconds_to_read / 2) return {};
  return heads.finding(FindingId::slow_operator, heads.seconds() * (1 - rows_read / rows),
                       formatted("Unread results: {} takes {} of the time, but hardly any of its {:.0f} rows is read.",
                                 operator_text(head), percent_text(heads.share()), rows),
                       "Pick the positions that you need before this product (logits_to_keep=1 in Transformers).");
}

std::optional<Finding> dense_embeddings(const Case& subject) {
  const Operators backward(
      subject, [](const OperatorUse& use) { return use.outer_name.starts_with("Embedding") && use.is_backward; });
  const Operators tables(subject, [](const OperatorUse& use) {
    return use.outer_name.starts_with("Embedding") && use.name == "fill_" && !use.inputs.empty();
  });
  const Operators lookups(subject, [](const OperatorUse& use) {
    return contains(use.name, "embedding") && use.is_backward && use.inputs.size() >= 2;
  });
  if (tables.empty() || lookups.empty() || tables.largest().inputs[0].sizes.size() != 2) return {};
  const TensorShape& table = tables.largest().inputs[0];
  // The gradient's operator takes the indices second.
  double rows = 0;
  for (const OperatorUse* use : lookups.all()) {
    if (use->place == tables.largest().place) rows = std::max(rows, catalog::elements_in(use->inputs[1]));
  }
  // A table that a product uses too, as a language model's may be, has a dense gradient anyway.
  const Operators tied(subject, [&](const OperatorUse& use) {
    return use.flops && std::ranges::any_of(use.inputs, [&](const TensorShape& input) {
             return std::ranges::count(input.sizes, table.sizes[0]) > 0;
           });
  });
  if (rows == 0 || rows > most_share_of_rows * static_cast<double>(table.sizes[0]) || !tied.empty()) return {};
  const double in_optimizer = sum_in_optimizer(subject, &StackUse::gpu_seconds);
  // Clearing the gradient is one pass over the table. An optimiser that takes far longer is busy with other parameters.
  const double over_tables = std::min(in_optimizer, most_passes_of_an_optimizer * tables.seconds());
  return backward.finding(
      FindingId::slow_operator, tables.seconds() + gain_of_sparse_gradients * over_tables,
      formatted(
          "Dense gradients: each step clears and updates all of a table of {}, though it looks up only {:.0f} rows.",
          catalog::sizes_text(table.sizes), rows),
      "Pass sparse=True to the embedding, and update it with SparseAdam, Adagrad or SGD.");
}

}  // namespace gpufacts::findings
