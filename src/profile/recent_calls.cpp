#include "profile/recent_calls.hpp"

namespace gpufacts::profile {
namespace {

// A job's processes share these.
constexpr std::size_t most_recent_calls = 150'000;
constexpr std::size_t most_tally_entries = 200'000;
constexpr std::size_t most_sites = 12'000;
constexpr std::size_t most_launches_in_batches = 300'000;
/// However many they are, the search for the step needs a few long steps at once.
constexpr std::size_t least_launches_in_a_batch = 50'000;

constexpr std::size_t most_waiting_labels = 100'000;
constexpr std::size_t calls_between_limits = 10'000;

}  // namespace

RecentCalls::Call* RecentCalls::find(std::int64_t number) {
  const std::int64_t first = next_number_ - std::ssize(calls_);
  return number >= first && number < next_number_ ? &calls_[static_cast<std::size_t>(number - first)] : nullptr;
}

void RecentCalls::add_call(std::int64_t number, std::int64_t thread, std::uint32_t symbol, double time,
                           double held_seconds) {
  if (number != next_number_) {
    // Some were dropped, so the steps among them cannot be counted.
    for (; !calls_.empty(); calls_.pop_front()) tally(calls_.front());
    steps_.interrupt();
  }
  next_number_ = number + 1;
  calls_.push_back({.time = time,
                    .held_seconds = static_cast<float>(held_seconds),
                    .context = sites_.add_call(number, thread, symbol, time)});
}

void RecentCalls::add_label(const Site& site, std::vector<std::int64_t> numbers) {
  if (numbers.empty() || labels_.size() == most_waiting_labels) return;
  labels_.push_back({.site = site, .numbers = std::move(numbers)});
}

void RecentCalls::apply_labels() {
  std::erase_if(labels_, [&](const Label& label) {
    if (label.numbers.back() >= next_number_) return false;
    Call* last = nullptr;
    const auto kind_of = [&](const Call& call) {
      return definitions_.symbol(sites_.contexts()[call.context].symbol).kind;
    };
    for (const std::int64_t number : label.numbers) {
      Call* call = find(number);
      if (call == nullptr) continue;
      call->site = label.site;
      sites_.note_label(call->context);
      if (last == nullptr || kind_of(*call) <= kind_of(*last)) last = call;
    }
    if (last != nullptr) last->ends_operator = true;
    return true;
  });
}

ContextId RecentCalls::add_work(std::int64_t number, const GpuWork& work, bool has_outlived_timing) {
  Call* call = find(number);
  if (call == nullptr) {
    // Its call is unknown, so it stands for itself.
    const ContextId context = sites_.add_call(next_number_, 0, 0, work.span.start);
    sites_.note_label(context);
    tally({.time = work.span.start, .held_seconds = 0, .context = context, .work = {work}});
    return context;
  }
  const bool is_graph = definitions_.symbol(sites_.contexts()[call->context].symbol).kind == CallKind::graph_launch;
  call->has_wrong_times |= is_graph && has_outlived_timing;
  call->work.push_back(work);
  return call->context;
}

void RecentCalls::tally(const Call& call) {
  const bool is_timed = !call.work.empty() && !call.has_wrong_times;
  const std::uint32_t symbol = sites_.contexts()[call.context].symbol;
  std::optional<double> gpu_start;
  double seconds = 0;
  if (is_timed) {
    gpu_start = std::ranges::min(call.work, {}, [](const GpuWork& work) { return work.span.start; }).span.start;
    queue_seconds_ = std::max(0.0, *gpu_start - call.time);
  }
  const bool is_queued = definitions_.symbol(symbol).gives_work();
  CallTally& slice = tally_.at(call.time + (is_queued ? queue_seconds_ : 0));
  CallTally::Calls& sums = slice.calls[call.context];
  ++sums.count;
  sums.held_seconds += call.held_seconds;
  if (is_timed) {
    ++sums.timed;
    for (const GpuWork& work : call.work) {
      seconds += work.span.seconds();
      slice.add({.context = call.context, .device = work.device, .kind = work.kind},
                {.count = 1, .seconds = work.span.seconds(), .copied_bytes = work.copied_bytes, .shape = work.shape});
    }
    sites_.add_time(call.context, seconds);
    if (call.work.size() == 1) sites_.note_shape(call.context, call.work.front().shape, call.site.has_value());
  }
  if (call.site) {
    sites_.add_site(call.context, *call.site,
                    {.calls = 1,
                     .operator_calls = call.ends_operator ? 1.0 : 0.0,
                     .timed_calls = is_timed ? 1.0 : 0.0,
                     .gpu_seconds = seconds},
                    most_sites / memory_share_);
  }
  ++tallied_since_limit_;
  if (!definitions_.symbol(symbol).launches()) return;
  if (definitions_.symbol(symbol).is_collective) {
    if (is_timed) collectives_.push_back({.number = collective_count_, .seconds = seconds});
    if (collectives_.size() > TimedCollective::most) collectives_.pop_front();
    ++collective_count_;
  }
  steps_.add({.time = call.time,
              .queue_seconds = is_timed ? static_cast<float>(queue_seconds_) : Launch::untimed,
              .seconds = static_cast<float>(sites_.mean_seconds(call.context)),
              .symbol = static_cast<std::uint16_t>(symbol),
              .is_optimizer = definitions_.symbol(symbol).is_optimizer,
              .line = sites_.contexts()[call.context].line});
}

void RecentCalls::settle(double time, std::size_t memory_share) {
  memory_share_ = memory_share;
  apply_labels();
  while (!calls_.empty() && (calls_.front().time <= time || calls_.size() > most_recent_calls / memory_share)) {
    tally(calls_.front());
    calls_.pop_front();
  }
  steps_.limit_to(std::max(least_launches_in_a_batch, most_launches_in_batches / memory_share));
  if (tallied_since_limit_ < calls_between_limits) return;
  tallied_since_limit_ = 0;
  tally_.limit_to(most_tally_entries / memory_share);
}

}  // namespace gpufacts::profile
