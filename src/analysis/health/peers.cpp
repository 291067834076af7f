#include "analysis/health/peers.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/advice.hpp"

namespace gpufacts::health {
namespace {

/// So many hosts of one model may be a partition of their own.
constexpr std::size_t least_hosts_of_a_partition = 3;
// A model is an odd one if this many times as many hosts have the usual one. A lab's few machines have no usual one.
constexpr std::size_t least_majority_over_a_stray = 3;
constexpr std::size_t least_majority_over_a_partition = 10;
constexpr std::size_t least_majority_over_all = 2;
/// A host of mixed cards is held against at least this many that have only one of its models.
constexpr std::size_t least_unmixed_peers = 2;
constexpr std::string_view between_models = " and ";
constexpr std::string_view ask_for_the_same = "Unless that is intended, ask the provider for the same cards.";

/// How many hosts have each value.
template <class Value>
class Tally {
 public:
  void add(const Value& value) {
    if (value == Value{}) return;
    ++counts_[value];
    ++total_;
  }

  /// The value of most hosts, if this one has another.
  [[nodiscard]] std::optional<Value> usual_instead_of(const Value& own) const {
    for (const auto& [value, count] : counts_) {
      if (2 * count > total_ && own != Value{} && own != value) return value;
    }
    return std::nullopt;
  }
  [[nodiscard]] std::size_t count_of(const Value& value) const {
    return counts_.contains(value) ? counts_.at(value) : 0;
  }
  [[nodiscard]] std::size_t total() const { return total_; }

 private:
  std::map<Value, std::size_t> counts_;
  std::size_t total_ = 0;
};

/// The hosts that have one model of GPU.
struct Peers {
  Tally<std::optional<std::int64_t>> gpu_counts;
  Tally<std::string> drivers;
  Tally<std::optional<std::int64_t>> ports;
};

std::optional<std::int64_t> expected_gpus(const Peers& peers, std::optional<std::int64_t> own) {
  if (const auto usual = peers.gpu_counts.usual_instead_of(own)) return *usual > own ? *usual : std::nullopt;
  // Where no count has a majority, an odd one beside the next higher is a lost GPU.
  const bool lacks_one =
      own > 1 && *own % 2 == 1 && peers.gpu_counts.count_of(*own + 1) >= peers.gpu_counts.count_of(own);
  return lacks_one ? std::optional(*own + 1) : std::nullopt;
}

std::optional<Ruling> judge_the_model(const Outline& own, const Tally<std::string>& models) {
  const std::size_t alike = models.count_of(own.gpu_model);
  const std::size_t least_majority =
      alike < least_hosts_of_a_partition ? least_majority_over_a_stray : least_majority_over_a_partition;
  if (const auto usual = models.usual_instead_of(own.gpu_model);
      usual && models.count_of(*usual) >= least_majority * alike &&
      models.count_of(*usual) >= least_majority_over_all * (models.total() - models.count_of(*usual))) {
    return warn(formatted("it has {}, and {} of the {} hosts have {}", own.gpu_model, models.count_of(*usual),
                          models.total(), *usual),
                ask_for_the_same);
  }
  return std::nullopt;
}

Ruling judge_among(const Outline& own, const Peers& peers, const Tally<std::string>& models) {
  const std::optional<Ruling> odd_model = judge_the_model(own, models);
  if (models.count_of(own.gpu_model) < 2) return odd_model.value_or(not_applicable());
  std::vector<Ruling> rulings{pass(formatted("like the other hosts with {}", own.gpu_model))};
  if (const auto usual = expected_gpus(peers, own.gpu_count)) {
    rulings.push_back(warn(
        formatted("it has {}, and its peers have {}", counted(static_cast<std::size_t>(*own.gpu_count), "GPU"), *usual),
        std::string(advice::look_for_the_card)));
  }
  if (const auto usual = peers.ports.usual_instead_of(own.active_rdma_ports); usual && *usual > own.active_rdma_ports) {
    rulings.push_back(
        warn(formatted("it has {}, and its peers have {}",
                       counted(static_cast<std::size_t>(*own.active_rdma_ports), "active RDMA port"), **usual),
             "Look at its adapters and their cables."));
  }
  if (const auto usual = peers.drivers.usual_instead_of(own.driver_version)) {
    rulings.push_back(warn(formatted("its driver is {}, and that of its peers {}", own.driver_version, *usual),
                           "Give hosts that work together the same driver."));
  }
  if (odd_model) rulings.push_back(*odd_model);
  return gravest(rulings);
}

// Hosts that differ as a whole may be another partition, but one odd card among its like is none.
std::optional<Ruling> judge_a_mixture(const Outline& own, const std::map<std::string, Peers>& by_model) {
  const auto delimited = [](const std::string& names) { return formatted("{0}{1}{0}", between_models, names); };
  const auto hosts_with = [&](const Peers& peers) { return peers.gpu_counts.count_of(own.gpu_count); };
  for (const auto& [model, peers] : by_model) {
    if (!contains(delimited(own.gpu_model), delimited(model))) continue;
    if (hosts_with(peers) >= least_unmixed_peers && hosts_with(peers) > hosts_with(by_model.at(own.gpu_model)))
      return warn(formatted("it has {}, and its peers have only {}", own.gpu_model, model), ask_for_the_same);
  }
  return std::nullopt;
}

}  // namespace

Outline outline_of(const Snapshot& machine) {
  std::set<std::string> names;
  for (const Gpu& gpu : machine.gpus) {
    if (gpu["name"]) names.insert(*gpu.text("name"));
  }
  Outline outline{.gpu_model = join({names.begin(), names.end()}, between_models),
                  .driver_version = machine.system.text("driver_version").value_or("")};
  if (!machine.gpus.empty()) outline.gpu_count = machine.system.integer("count").value_or(std::ssize(machine.gpus));
  if (machine.system["count.rdma_ports"]) {
    outline.active_rdma_ports =
        std::ranges::count_if(machine.node.network_ports(), [](const RdmaPort* port) { return is_active(*port); });
  }
  return outline;
}

std::vector<MachineChecks> compare_with_peers(std::vector<MachineChecks>& machines,
                                              const std::vector<std::string>& ignored) {
  Tally<std::string> models;
  std::map<std::string, Peers> by_model;
  for (const MachineChecks& machine : machines) {
    const Outline& outline = machine.outline;
    models.add(outline.gpu_model);
    Peers& peers = by_model[outline.gpu_model];
    peers.gpu_counts.add(outline.gpu_count);
    peers.drivers.add(outline.driver_version);
    peers.ports.add(outline.active_rdma_ports);
  }
  std::vector<MachineChecks> differing;
  for (MachineChecks& machine : machines) {
    const Outline& own = machine.outline;
    const Ruling ruling = judge_a_mixture(own, by_model).value_or(judge_among(own, by_model[own.gpu_model], models));
    if (!ruling.applies) continue;
    const Check check = with_ignored({{ruling, std::string(peers_check_id), {}}}, ignored).front();
    machine.checks.push_back(check);
    if (check.is_alarm()) differing.push_back({machine.file, machine.host, {check}, {}});
  }
  return differing;
}

}  // namespace gpufacts::health
