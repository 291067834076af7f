#include "profile/operator_table.hpp"

#include <utility>

#include "analysis/places.hpp"
#include "catalog/links.hpp"

namespace gpufacts::profile {
namespace {

/// Where calls of varying sizes take this factor more or less time than the labelled ones did, their work is taken to
/// have changed as their time has.
constexpr double largest_change_of_time = 1.4;
/// Caches let a small operator beat the memory's limit by some. Beyond this, it cannot have touched all its tensors.
constexpr double largest_limit_over_time = 3;

/// A label that was made as labelling began may lack its operator, and one from another thread its stack.
Sites most_complete(const Sites& all) {
  const auto completeness = [](const auto& entry) {
    return std::pair(entry.first.stack != 0, entry.first.operator_id != 0);
  };
  if (all.empty()) return all;
  const auto best = completeness(*std::ranges::max_element(all, {}, completeness));
  Sites sites = all;
  std::erase_if(sites, [&](const auto& entry) { return completeness(entry) != best; });
  return sites;
}

SiteSums total_of(const Sites& sites) {
  SiteSums total;
  for (const auto& [site, sums] : sites) total.add(sums);
  return total;
}

void set_limit(OperatorUse& use, const Gpu& gpu) {
  const KernelKind& kernel = use.kernels.front().kind;
  const Reading<double> bandwidth = kernel.crosses_pcie() ? catalog::best_pcie_rate(gpu) : gpu.number("peak.bandwidth");
  if (!use.bytes || !bandwidth || kernel.kernel_class == KernelClass::communication) return;
  const double by_memory = *use.bytes / *bandwidth;
  if (by_memory > largest_limit_over_time * use.seconds) return use.bytes.reset();
  const Reading<double> peak = catalog::peak_for(gpu, use.type);
  if (use.flops ? !peak : kernel.has_arithmetic()) return;
  const double by_arithmetic = use.flops ? *use.flops / *peak : 0;
  use.limit_seconds = std::max(by_memory, by_arithmetic);
  use.is_limited_by_arithmetic = by_arithmetic > by_memory;
}

void absorb(OperatorUse& sum, const OperatorUse& use) {
  const auto add = [](std::optional<double>& total, const std::optional<double>& more) {
    total = total && more ? std::optional(*total + *more) : std::nullopt;
  };
  if (sum.sizes != use.sizes) sum.sizes = "other sizes";
  sum.count += use.count;
  sum.seconds += use.seconds;
  sum.share += use.share;
  add(sum.flops, use.flops);
  add(sum.bytes, use.bytes);
  add(sum.limit_seconds, use.limit_seconds);
  for (const OperatorUse::Kernel& kernel : use.kernels) {
    auto same = std::ranges::find(sum.kernels, kernel.kind, &OperatorUse::Kernel::kind);
    if (same == sum.kernels.end()) same = sum.kernels.insert(same, {.kind = kernel.kind});
    same->count += kernel.count;
    same->seconds += kernel.seconds;
  }
}

/// Sorts them. Beyond the largest, rows that differ only in their sizes become one.
void fold_small_rows(std::vector<OperatorUse>& rows, std::size_t most_rows) {
  std::ranges::stable_sort(rows, std::greater(), &OperatorUse::seconds);
  if (rows.size() <= most_rows) return;
  std::map<std::tuple<Place, std::string, std::string, bool>, OperatorUse> folded;
  for (const OperatorUse& use : std::span(rows).subspan(most_rows)) {
    const auto [sum, is_new] = folded.try_emplace({use.place, use.name, use.type, use.is_backward}, use);
    if (!is_new) absorb(sum->second, use);
  }
  rows.resize(most_rows);
  for (auto& [key, use] : folded) rows.push_back(std::move(use));
  rows.shrink_to_fit();
  std::ranges::stable_sort(rows, std::greater(), &OperatorUse::seconds);
}

}  // namespace

struct OperatorTable::Rows {
  struct Operator {
    OperatorUse use;
    Site site;
    double seconds_of_stack = 0;
    double calls_worth_of_work = 0;
    double copied_bytes = 0;
    std::map<std::uint32_t, OperatorUse::Kernel> kernels;
    std::map<std::uint32_t, std::uint32_t> shapes;
  };

  /// By place, operator, direction, whether it is in a graph, and where there is no operator, the kernel.
  std::map<std::tuple<Place, std::uint32_t, bool, bool, std::uint32_t>, Operator> operators;
  std::map<std::tuple<std::string, Place, std::string>, DriverCallUse> calls;
  std::map<std::uint32_t, KernelUse> kernels;
  std::map<StackId, StackUse> stacks;
};

OperatorTable::OperatorTable(const ProcessTrace& trace, std::uint32_t device, const Gpu& gpu, std::string why_no_stacks)
    : trace_(trace),
      definitions_(trace.definitions()),
      device_(device),
      gpu_(gpu),
      why_no_stacks_(std::move(why_no_stacks)),
      all_time_(trace.calls().tally().within({-never, never})) {
  const auto& contexts = trace.calls().sites().contexts();
  for (ContextId id = 0; id < contexts.size(); ++id) {
    const CallSites::Context& context = contexts[id];
    sites_by_context_.push_back(most_complete(context.sites));
    // Waits and copies are too alike for that.
    if (!definitions_.symbol(context.symbol).launches()) continue;
    for (const auto& [site, sums] : sites_by_context_.back()) sites_by_symbol_[context.symbol][site].add(sums);
    ContextId& most_timed = most_timed_by_symbol_.try_emplace(context.symbol, id).first->second;
    if (context.timed_calls > contexts[most_timed].timed_calls) most_timed = id;
  }
}

const Sites& OperatorTable::sites_of(ContextId context) const {
  static const auto& unknown = *new Sites{{Site(), {.calls = 1, .operator_calls = 1}}};
  if (!sites_by_context_[context].empty()) return sites_by_context_[context];
  const auto alike = sites_by_symbol_.find(trace_.calls().sites().contexts()[context].symbol);
  if (alike == sites_by_symbol_.end()) return unknown;
  // A kernel that many lines launch, such as an addition, tells nothing of this one's.
  const auto line_of = [&](const auto& entry) { return place_of(definitions_.stacks(), entry.first.stack); };
  const Place first = line_of(*alike->second.begin());
  return std::ranges::all_of(alike->second, [&](const auto& entry) { return line_of(entry) == first; }) ? alike->second
                                                                                                        : unknown;
}

StackId OperatorTable::likeliest_stack(ContextId context) const {
  return std::ranges::max_element(sites_of(context), {}, [](const auto& entry) { return entry.second.calls; })
      ->first.stack;
}

OperatorTable::Estimate OperatorTable::estimate(ContextId context, double calls, const CallTally& in_span) const {
  const CallSites::Context& facts = trace_.calls().sites().contexts()[context];
  const auto stand_in = most_timed_by_symbol_.find(facts.symbol);
  if (facts.timed_calls == 0 && stand_in == most_timed_by_symbol_.end()) return {};
  const ContextId timed_context = facts.timed_calls > 0 ? context : stand_in->second;
  Estimate result{.was_timed_in_span = in_span.calls.at(context).timed > 0};
  const CallTally& tally = result.was_timed_in_span ? in_span : all_time_;
  const auto timed = tally.calls.find(timed_context);
  if (timed == tally.calls.end() || timed->second.timed == 0) return {};
  result.scale = calls / timed->second.timed;
  const auto end = tally.work.lower_bound({.context = timed_context, .device = device_ + 1, .kind = 0});
  double launches = 0;
  for (auto entry = tally.work.lower_bound({.context = timed_context, .device = device_, .kind = 0}); entry != end;
       ++entry) {
    result.timed_work.emplace_back(entry->first.kind, entry->second);
    result.seconds += result.scale * entry->second.seconds;
    launches += result.scale * entry->second.count;
  }
  // In a process with several GPUs, a context may serve them all.
  result.calls = std::min(calls, launches);
  return result;
}

void OperatorTable::add_kernels(const Estimate& estimate, Rows& rows) {
  for (const auto& [kind, work] : estimate.timed_work) {
    KernelUse& use = rows.kernels[kind];
    use.share += estimate.scale * work.seconds;
    if (!estimate.was_timed_in_span) continue;
    use.count += static_cast<std::uint64_t>(work.count);
    use.seconds += work.seconds;
  }
}

void OperatorTable::add_operators(ContextId context, const Estimate& estimate, Rows& rows) const {
  if (estimate.timed_work.empty()) return;
  const CallSites::Context& facts = trace_.calls().sites().contexts()[context];
  const Sites& sites = sites_of(context);
  const SiteSums labelled = total_of(sites);
  const bool may_vary = (facts.shapes.size() > 1 || sites.size() > 1) && labelled.gpu_seconds > 0;
  const double change =
      may_vary ? (estimate.seconds / estimate.calls) / (labelled.gpu_seconds / labelled.timed_calls) : 1;
  const double work_of_a_call = std::max(change, 1 / change) > largest_change_of_time ? change : 1;
  const bool is_in_graph = definitions_.symbol(facts.symbol).kind == CallKind::graph_launch;

  for (const auto& [site, sums] : sites) {
    const double share_of_calls = sums.calls / labelled.calls;
    const double share_of_time = labelled.gpu_seconds > 0 ? sums.gpu_seconds / labelled.gpu_seconds : share_of_calls;
    rows.stacks[site.stack].gpu_seconds += estimate.seconds * share_of_time;
    rows.stacks[site.stack].launches += estimate.calls * share_of_calls;
    const Place place = place_of(definitions_.stacks(), site.stack);
    const std::uint32_t operator_id = is_in_graph ? 0 : site.operator_id;
    double operator_calls = estimate.calls * sums.operator_calls / labelled.calls;
    for (const auto& [kind, work] : estimate.timed_work) {
      Rows::Operator& row =
          rows.operators[{place, operator_id, site.is_backward, is_in_graph, operator_id != 0 ? 0 : kind}];
      const double seconds = estimate.scale * work.seconds * share_of_time;
      const double launches = estimate.scale * work.count * share_of_calls;
      // An operator's calls count once, however many kinds of kernel they ran.
      const double count = operator_id != 0 ? std::exchange(operator_calls, 0) : launches;
      row.use.seconds += seconds;
      row.use.count += count;
      row.use.is_in_graph = is_in_graph;
      row.calls_worth_of_work += count * work_of_a_call;
      row.copied_bytes += estimate.scale * work.copied_bytes * share_of_time;
      row.kernels[kind].count += launches;
      row.kernels[kind].seconds += seconds;
      row.shapes[kind] = work.shape;
      if (seconds < row.seconds_of_stack) continue;
      row.seconds_of_stack = seconds;
      row.site = {.stack = site.stack, .operator_id = operator_id, .is_backward = site.is_backward};
    }
  }
}

void OperatorTable::add_calls(ContextId context, const CallTally::Calls& calls, Rows& rows) const {
  const Symbol& symbol = definitions_.symbol(trace_.calls().sites().contexts()[context].symbol);
  if (symbol.function.empty()) return;
  // Launches are too many to list by their lines.
  if (symbol.launches()) {
    DriverCallUse& use = rows.calls[{symbol.function, {}, ""}];
    use = {.function = symbol.function,
           .kind = symbol.kind,
           .count = use.count + calls.count,
           .seconds = use.seconds + calls.held_seconds};
    return;
  }
  const Sites& sites = sites_of(context);
  const double labelled = total_of(sites).calls;
  for (const auto& [site, sums] : sites) {
    const Place place = place_of(definitions_.stacks(), site.stack);
    const std::string& name = definitions_.operator_call(site.operator_id).outer_name;
    DriverCallUse& use = rows.calls[{symbol.function, place, name}];
    use = {.function = symbol.function,
           .kind = symbol.kind,
           .operator_name = name,
           .place = place,
           .count = use.count + calls.count * sums.calls / labelled,
           .seconds = use.seconds + calls.held_seconds * sums.calls / labelled};
  }
}

void OperatorTable::describe(OperatorUse& use, const Site& site, double calls_worth_of_work,
                             double copied_bytes) const {
  const KernelKind& kernel = use.kernels.front().kind;
  const catalog::Operator& call = definitions_.operator_call(site.operator_id);
  const catalog::Work work = catalog::work_of(call, kernel);
  use.name = call.name.empty() ? kernel.name : call.name;
  use.outer_name = call.outer_name;
  use.sizes = work.sizes;
  use.type = work.type;
  for (const catalog::Argument& input : call.inputs) {
    if (input.tensor) use.inputs.push_back(*input.tensor);
  }
  use.is_backward = site.is_backward;
  use.stack = site.stack;
  use.place = place_of(definitions_.stacks(), site.stack);
  // Autograd's thread runs a forward pass again without the user's frames.
  if (use.place.file.empty() && passes_through(definitions_.stacks(), site.stack, "torch.utils.checkpoint.")) {
    use.place = checkpoint_call_in(definitions_.stacks());
  }
  if (use.place.file.empty()) {
    use.why_no_line = !why_no_stacks_.empty() ? why_no_stacks_
                      : site.stack != 0       ? "only a framework's own code was on the stack"
                                        : "it was launched while no stacks were read, or by a thread without Python";
  }
  if (work.flops) use.flops = *work.flops * calls_worth_of_work;
  if (work.bytes) use.bytes = *work.bytes * calls_worth_of_work;
  if (kernel.crosses_pcie()) use.bytes = copied_bytes;
  set_limit(use, gpu_);
}

double OperatorTable::scale_for(const TimeSpan& span) const {
  const double covered = trace_.calls().tally().seconds_within(span);
  return covered > 0 ? span.seconds() / covered : 1;
}

std::map<StackId, double> OperatorTable::calls_by_stack(const TimeSpan& span) const {
  std::map<StackId, double> counts;
  const double scale = scale_for(span);
  for (const auto& [context, calls] : trace_.calls().tally().within(span).calls) {
    if (definitions_.symbol(trace_.calls().sites().contexts()[context].symbol).kind > CallKind::wait) continue;
    const Sites& sites = sites_of(context);
    const double labelled = total_of(sites).calls;
    for (const auto& [site, sums] : sites) counts[site.stack] += scale * calls.count * sums.calls / labelled;
  }
  return counts;
}

double OperatorTable::seconds_in(const TimeSpan& span) const {
  if (span.seconds() <= 0) return 0;
  const CallTally tally = trace_.calls().tally().within(span);
  double seconds = 0;
  for (const auto& [context, calls] : tally.calls) seconds += estimate(context, calls.count, tally).seconds;
  return scale_for(span) * seconds;
}

double OperatorTable::fill(Phase& phase, std::size_t most_rows) const {
  const CallTally tally = trace_.calls().tally().within(phase.span);
  Rows rows;
  double launches = 0;
  const double scale = scale_for(phase.span);
  // In order, so that sums do not depend on a hash.
  for (const auto& [context, calls] : std::map(tally.calls.begin(), tally.calls.end())) {
    const Estimate work = estimate(context, scale * calls.count, tally);
    add_kernels(work, rows);
    add_operators(context, work, rows);
    add_calls(context, {.count = scale * calls.count, .held_seconds = scale * calls.held_seconds}, rows);
    if (definitions_.symbol(trace_.calls().sites().contexts()[context].symbol).launches())
      launches += scale * calls.count;
  }
  double all_seconds = 0;
  for (const auto& [kind, use] : rows.kernels) all_seconds += use.share;
  for (const auto& [kind, use] : rows.kernels) {
    phase.kernels.push_back({.kind = definitions_.kinds()[kind],
                             .count = use.count,
                             .seconds = use.seconds,
                             .share = use.share / all_seconds});
  }
  for (auto& [key, row] : rows.operators) {
    if (row.use.seconds <= 0) continue;
    for (auto& [kind, kernel] : row.kernels) {
      kernel.kind = definitions_.kinds()[kind];
      row.use.kernels.push_back(kernel);
    }
    std::ranges::stable_sort(row.use.kernels, std::greater(), &OperatorUse::Kernel::seconds);
    const auto largest =
        std::ranges::max_element(row.kernels, {}, [](const auto& entry) { return entry.second.seconds; });
    row.use.shape = definitions_.shape(row.shapes[largest->first]);
    row.use.share = row.use.seconds / all_seconds;
    describe(row.use, row.site, row.calls_worth_of_work, row.copied_bytes);
    phase.operators.push_back(std::move(row.use));
  }
  for (auto& [key, use] : rows.calls) phase.driver_calls.push_back(std::move(use));
  for (auto& [stack, use] : rows.stacks) {
    use.stack = stack;
    phase.stacks.push_back(use);
  }
  std::ranges::stable_sort(phase.kernels, std::greater(), &KernelUse::share);
  fold_small_rows(phase.operators, most_rows);
  std::ranges::stable_sort(phase.driver_calls, std::greater(), &DriverCallUse::seconds);
  return launches;
}

}  // namespace gpufacts::profile
