#include "history/usage.hpp"

#include "analysis/availability.hpp"

namespace gpufacts::history {
namespace {

/// Smaller parts of a GPU are errors of rounding.
constexpr double least_part = 1e-9;

// The GPU's own state comes first, since the driver may credit a light worker with nothing.
std::optional<bool> is_idle(const Holding& holding, const Gpu& part) {
  const Reading<Availability> state = availability_of(part);
  if (state == Availability::held) return true;
  if (state == Availability::busy && holding.share == 1) return false;
  if (!holding.idle_seconds) return std::nullopt;
  return *holding.idle_seconds >= idle_after_seconds;
}

struct Share {
  Holder holder;
  double part;
  std::optional<bool> is_idle;
  Reading<double> memory;
  Reading<double> utilization = Reason::no_data;
  Reading<double> activity = Reason::no_data;
};

// Of a shared GPU, each owner has the utilisation of its own processes, and that much of the SMs' activity. As for an
// instance, both are in percent of its part.
std::vector<Share> shares_in_use(const Gpu& gpu, const Gpu& part, double size) {
  const std::vector<Holding> holdings = holdings_of(part);
  Reading<double> of_all = 0.0;
  for (const Holding& holding : holdings) of_all = combine(of_all, holding.utilization, std::plus<>());
  std::vector<Share> shares;
  for (const Holding& holding : holdings) {
    Share& share = shares.emplace_back(Share{{gpu.index(), gpu.id().uuid, holding.owner},
                                             size * holding.share,
                                             is_idle(holding, part),
                                             holding.memory,
                                             part.number("utilization.gpu"),
                                             part.number("activity.sm")});
    if (holdings.size() == 1) continue;
    const auto of_its_part = [&](double percent) { return percent > 0 ? std::min(percent / holding.share, 100.0) : 0; };
    share.utilization = holding.utilization.map(of_its_part);
    const auto of_the_work =
        combine(holding.utilization, of_all, [](double own, double all) { return all > 0 ? own / all : 0; });
    share.activity = combine(share.activity, of_the_work, std::multiplies<>()).map(of_its_part);
  }
  return shares;
}

// What nobody uses is of the jobs that it was given to. Without control groups, only this tells a process's job.
std::vector<Share> shares_of_part(const Moment& moment, const Gpu& gpu, const Gpu& part, double size) {
  std::vector<Allocation> allocations = moment.allocations;
  std::erase_if(allocations, [&](const Allocation& one) { return part.text("uuid") != one.uuid; });
  std::vector<Share> shares = shares_in_use(gpu, part, size);
  for (Share& share : shares) {
    Owner& owner = *share.holder.owner;
    if (owner.job.empty() && allocations.size() == 1 && allocations.front().user == owner.user)
      owner.job = allocations.front().job;
  }
  if (!shares.empty() || !part.mig.empty()) return shares;
  const auto nothing = [&](GpuKey key) { return part.number(key).map([](double) { return 0.0; }); };
  for (const Allocation& allocation : allocations) {
    shares.push_back({{gpu.index(), gpu.id().uuid, Owner{.user = allocation.user, .job = allocation.job}},
                      size / static_cast<double>(allocations.size()),
                      true,
                      0.0,
                      nothing("utilization.gpu"),
                      nothing("activity.sm")});
  }
  return shares;
}

std::optional<std::vector<Share>> shares_of(const Moment& moment, const Gpu& gpu) {
  if (gpu.fault() || !is_taken(gpu).has_value()) return std::nullopt;
  std::vector<Share> shares = shares_of_part(moment, gpu, gpu, 1);
  for (const Gpu& instance : gpu.mig) {
    const Reading<double> size = part_of_the_gpu(instance, gpu);
    if (!size && is_taken(instance) == true) return std::nullopt;
    std::ranges::move(shares_of_part(moment, gpu, instance, size.value_or(0)), std::back_inserter(shares));
  }
  double left = 1;
  for (const Share& share : shares) left -= share.part;
  if (left > least_part) shares.push_back({{gpu.index(), gpu.id().uuid}, left, false, Reason::no_data});
  return shares;
}

std::optional<double> memory_with_key_of(const Holder& holder, UsageKey by, const std::vector<Share>& shares) {
  Reading<double> sum = 0.0;
  for (const Share& share : shares) {
    if (share.holder.key(by) == holder.key(by)) sum = combine(sum, share.memory, std::plus<>());
  }
  return sum ? std::optional(*sum) : std::nullopt;
}

}  // namespace

std::optional<Value> Holder::key(UsageKey by) const {
  if (!owner) return std::nullopt;
  switch (by) {
    case UsageKey::user: return owner->user.empty() ? std::string(unknown_user) : owner->user;
    case UsageKey::job: return owner->job.empty() ? std::string(no_group) : owner->job;
    case UsageKey::pod:
      if (owner->pod.empty()) return std::string(no_group);
      return owner->pod_namespace.empty() ? owner->pod : owner->pod_namespace + "/" + owner->pod;
    default: return gpu;
  }
}

void Amounts::add(const Amounts& more) {
  gpu_seconds += more.gpu_seconds;
  idle += more.idle;
  energy += more.energy;
  utilization += more.utilization;
  activity += more.activity;
  if (more.held) held = more.held->joined_with(held.value_or(*more.held));
  for (std::size_t key = 0; key < peak_memory.size(); ++key)
    peak_memory.at(key) = std::max(peak_memory.at(key), more.peak_memory.at(key));
}

Usage usage_in(const Moment& moment) {
  Usage usage;
  for (const Gpu& gpu : moment.snapshot.gpus) {
    const std::vector<Share> shares = shares_of(moment, gpu).value_or(std::vector<Share>());
    const auto measured = moment.joules.find(gpu.index());
    const Integral energy = measured != moment.joules.end() ? Integral{measured->second, 1} : Integral();
    for (const Share& share : shares) {
      Amounts amounts{.gpu_seconds = share.part,
                      .energy = energy * share.part,
                      .held = Period{moment.second(), moment.second() + 1}};
      if (share.utilization) amounts.utilization = Integral{*share.utilization, 1} * share.part;
      if (share.activity) amounts.activity = Integral{*share.activity, 1} * share.part;
      if (share.is_idle) amounts.idle = {*share.is_idle ? share.part : 0, share.part};
      for (std::size_t key = 0; key < amounts.peak_memory.size(); ++key)
        amounts.peak_memory.at(key) = memory_with_key_of(share.holder, static_cast<UsageKey>(key), shares);
      usage.emplace_back(share.holder, amounts);
    }
  }
  return usage;
}

}  // namespace gpufacts::history
