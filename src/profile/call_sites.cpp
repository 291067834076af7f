#include "profile/call_sites.hpp"

#include "analysis/places.hpp"

namespace gpufacts::profile {
namespace {

/// Beyond this, a new context is only its symbol.
constexpr std::size_t most_contexts = 16384;
constexpr std::size_t most_threads = 1024;
constexpr std::size_t most_shapes = 8;
/// The sizes of a shorter kernel are not worth another label.
constexpr double least_seconds_to_label_again = 50e-6;

// A context is due for twice its longest absence, within these bounds, in calls and in seconds.
constexpr std::int64_t least_patience = 500;
constexpr std::int64_t most_patience = 60'000;
constexpr double least_patience_seconds = 1;
constexpr double most_patience_seconds = 10;
// Unlabelled contexts matter from these shares of the calls or of the GPU's time.
constexpr double least_share_of_calls = 0.02;
constexpr double least_share_of_time = 0.005;
/// The first calls of a context may lie far apart, in the warm-up.
constexpr double least_count_for_a_period = 4;
/// Until a launch is timed, it may be a long one.
constexpr double assumed_seconds = 0.001;

}  // namespace

void SiteSums::add(const SiteSums& other) {
  calls += other.calls;
  operator_calls += other.operator_calls;
  timed_calls += other.timed_calls;
  gpu_seconds += other.gpu_seconds;
}

ContextId CallSites::add_call(std::int64_t number, std::int64_t thread, std::uint32_t symbol, double time) {
  if (histories_.size() == most_threads && !histories_.contains(thread)) histories_.clear();
  History& history = histories_[thread];
  std::uint64_t key = 0;
  for (const std::uint16_t earlier : history) key = key << 16U | earlier;
  key = key << 16U | symbol;
  if (definitions_.symbol(symbol).gives_work()) history = {history[1], history[2], static_cast<std::uint16_t>(symbol)};
  if (contexts_.size() >= most_contexts && !ids_.contains(key)) key = symbol;

  const auto [entry, is_new] = ids_.try_emplace(key, contexts_.size());
  if (is_new) contexts_.push_back({.symbol = symbol, .first = number, .last = number, .last_time = time});
  Context& context = contexts_[entry->second];
  ++context.count;
  context.last_absence = number - context.last;
  context.longest_absence = std::max(context.longest_absence, context.last_absence);
  context.longest_absence_seconds = std::max(context.longest_absence_seconds, time - context.last_time);
  last_number_ = context.last = number;
  last_time_ = context.last_time = time;
  return entry->second;
}

void CallSites::note_shape(ContextId context, std::uint32_t shape, bool has_label) {
  std::vector<std::uint32_t>& shapes = contexts_[context].shapes;
  if (shapes.size() == most_shapes || std::ranges::count(shapes, shape) > 0) return;
  if (!shapes.empty() && !has_label && mean_seconds(context) >= least_seconds_to_label_again) {
    contexts_[context].is_labelled = false;
  }
  shapes.push_back(shape);
}

void CallSites::add_site(ContextId context, const Site& site, const SiteSums& sums, std::size_t most_sites) {
  Sites& sites = contexts_[context].sites;
  const bool is_new = !sites.contains(site);
  if (is_new && site_count_ >= most_sites && !sites.empty()) return;
  site_count_ += is_new ? 1 : 0;
  sites[site].add(sums);
  const Stacks& stacks = definitions_.stacks();
  contexts_[context].line = static_cast<std::int32_t>(stacks.frames[line_frame_of(stacks, site.stack)].line.line);
}

void CallSites::add_time(ContextId context, double gpu_seconds) {
  ++contexts_[context].timed_calls;
  contexts_[context].gpu_seconds += gpu_seconds;
}

double CallSites::mean_seconds(ContextId context) const {
  const Context& sums = contexts_[context];
  return sums.timed_calls > 0 ? sums.gpu_seconds / sums.timed_calls : 0;
}

CallSites::Outlook CallSites::outlook() const {
  struct Rates {
    double calls = 0;
    double seconds = 0;
  };
  Rates all;
  Rates unlabelled;
  Outlook outlook;
  for (const Context& context : contexts_) {
    const Symbol& symbol = definitions_.symbol(context.symbol);
    const std::int64_t patience = std::clamp(2 * context.longest_absence, least_patience, most_patience);
    const double patience_seconds =
        std::clamp(2 * context.longest_absence_seconds, least_patience_seconds, most_patience_seconds);
    const bool is_due = last_number_ - context.last <= patience && last_time_ - context.last_time <= patience_seconds;
    if (symbol.kind == CallKind::other || !is_due) continue;
    const double rate = context.count / static_cast<double>(std::max(last_number_ - context.first, least_patience));
    const double unknown_seconds = symbol.gives_work() && !context.is_labelled ? assumed_seconds : 0;
    const double seconds = context.timed_calls > 0 ? context.gpu_seconds / context.timed_calls : unknown_seconds;
    all = {.calls = all.calls + rate, .seconds = all.seconds + rate * seconds};
    if (!context.is_labelled)
      unlabelled = {.calls = unlabelled.calls + rate, .seconds = unlabelled.seconds + rate * seconds};
    const bool takes_time = rate * seconds > 0 && context.count >= least_count_for_a_period;
    if (takes_time) outlook.period = std::max(outlook.period, std::min(context.last_absence, most_patience));
  }
  outlook.lacks_labels =
      unlabelled.calls > least_share_of_calls * all.calls || unlabelled.seconds > least_share_of_time * all.seconds;
  return outlook;
}

void CallTally::add(const WorkKey& key, const Work& more) {
  Work& sums = work[key];
  sums = {.count = sums.count + more.count,
          .seconds = sums.seconds + more.seconds,
          .copied_bytes = sums.copied_bytes + more.copied_bytes,
          .shape = more.shape};
}

void CallTally::add(const CallTally& other) {
  for (const auto& [context, more] : other.calls) {
    Calls& sums = calls[context];
    sums = {.count = sums.count + more.count,
            .timed = sums.timed + more.timed,
            .held_seconds = sums.held_seconds + more.held_seconds};
  }
  for (const auto& [key, more] : other.work) add(key, more);
}

}  // namespace gpufacts::profile
