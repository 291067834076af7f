#include "analysis/choice.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/availability.hpp"
#include "analysis/holders.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

std::string words_for_holder(const Process& process) {
  constexpr std::size_t longest_command = 40;
  std::vector<std::string> details{"PID " + process.shown("pid").value_or("?")};
  if (const auto command = short_command(process))
    details.push_back(valid_utf8(command->substr(0, longest_command)) +
                      (command->size() > longest_command ? "..." : ""));
  if (const std::string job = job_of(process); !job.empty()) details.push_back(job);
  if (const auto memory = process.shown("used_memory")) details.push_back(*memory);
  return formatted("{} ({})", process.text("user").value_or("an unknown user"), join(details, ", "));
}

std::string words_for_holders(const Gpu& part) {
  constexpr std::size_t most_named = 3;
  const std::vector<const Process*> holders = holders_of(part);
  std::vector<std::string> named;
  for (const Process* process : holders) {
    if (named.size() < most_named) named.push_back(words_for_holder(*process));
  }
  if (holders.size() > most_named) named.push_back(formatted("{} more", holders.size() - most_named));
  if (const auto claimant = claimant_of(part)) named.push_back(*claimant);
  if (named.empty() && works_without_a_program(part)) return "working, though no process is listed";
  if (named.empty())
    named.push_back(formatted("a process that is not listed ({})", part.shown("memory.used").value_or("")));
  const Reading<Availability> availability = availability_of(part);
  const std::string_view state = availability == Availability::held ? "held" : availability ? "kept busy" : "used";
  return formatted("{} by {}", state, join(named, ", "));
}

std::optional<std::string> obstacle_for(const Gpu& gpu, const Gpu& part, const Demand& demand) {
  if (const auto fault = gpu.text("availability.reason")) return "faulty: " + *fault;
  if (const auto fault = gpu.fault()) return fault->text();
  if (gpu.is_on("mig.mode.current") && &gpu == &part) return "MIG is on, with no instance";
  const std::string mode = gpu.text("compute_mode").value_or("");
  if (prohibits_work(gpu)) return work_is_prohibited;
  const Reading<bool> taken = is_taken(part);
  if (!taken.has_value()) return "cannot tell whether it is in use: " + taken.missing().text();

  const bool can_be_shared = demand.free_bytes && !part["claim.pid"] && mode != "Exclusive_Process";
  if (*taken && !can_be_shared) return words_for_holders(part);
  if (!demand.free_bytes) return std::nullopt;
  const Reading<double> room = part.number("memory.free");
  if (!room) return "its free memory cannot be read: " + room.missing().text();
  if (*room >= *demand.free_bytes) return std::nullopt;
  return formatted("only {} is free{}", *part.shown("memory.free"), *taken ? "; " + words_for_holders(part) : "");
}

/// More NVLinks are closer than fewer, and any NVLink is closer than PCIe.
double distance_of(const Pair* pair) {
  constexpr std::array<std::string_view, 5> ancestors{"PIX", "PXB", "PHB", "NODE", "SYS"};
  if (const auto links = pair != nullptr ? nvlinks_of(*pair) : std::nullopt) return 1 / (1 + *links);
  const std::string path = pair != nullptr ? pair->text("path").value_or("") : "";
  return 1 + static_cast<double>(std::ranges::find(ancestors, path) - ancestors.begin());
}

/// Less is better, and an earlier member counts before a later one.
struct Cost {
  int doubted = 0;
  std::size_t models = 0;
  bool has_instances = false;
  int shared = 0;
  double longest_distance = 0;
  double sum_of_distances = 0;
  double lack_of_room = -std::numeric_limits<double>::infinity();
  auto operator<=>(const Cost&) const = default;
};

using Members = std::vector<const Candidate*>;

class Chooser {
 public:
  Chooser(const std::vector<Candidate>& candidates, const std::vector<Pair>& pairs) : pair_of_(pairs) {
    for (const Candidate& candidate : candidates) {
      if (!candidate.obstacle) fitting_.push_back(&candidate);
    }
  }

  // Links form a tree or nearly so, in which growing a group from each GPU in turn finds the closest.
  [[nodiscard]] Members best(std::size_t count) const {
    Members best;
    for (const Candidate* first : fitting_) {
      const Members group = grown_from(first, count);
      if (group.size() == count && (best.empty() || cost_of(group) < cost_of(best))) best = group;
    }
    std::ranges::sort(best);
    return best;
  }

 private:
  [[nodiscard]] Cost cost_of(const Members& group) const {
    Cost cost{.has_instances = group.front()->is_instance()};
    std::set<std::string> models;
    for (const Candidate* one : group) {
      models.insert(one->part->text("name").value_or(""));
      cost.doubted += (*one->gpu)["availability.warning"] ? 1 : 0;
      cost.shared += is_taken(*one->part) == true ? 1 : 0;
      // In whole GiB, so that stray memory does not upset the order.
      cost.lack_of_room =
          std::max(cost.lack_of_room, -std::round(one->part->number("memory.free").value_or(0) / gibibyte));
      for (const Candidate* other : one->is_instance() ? Members() : group) {
        const double distance = one < other ? distance_of(pair_of_(one->gpu->index(), other->gpu->index())) : 0;
        cost.longest_distance = std::max(cost.longest_distance, distance);
        cost.sum_of_distances += distance;
      }
    }
    cost.models = models.size();
    return cost;
  }

  [[nodiscard]] Members grown_from(const Candidate* first, std::size_t count) const {
    Members rest = fitting_;
    std::erase_if(rest,
                  [&](const Candidate* one) { return one == first || one->is_instance() != first->is_instance(); });
    Members group{first};
    while (group.size() < count && !rest.empty()) {
      std::vector<Cost> costs;
      for (const Candidate* next : rest) {
        group.push_back(next);
        costs.push_back(cost_of(group));
        group.pop_back();
      }
      const auto cheapest = rest.begin() + (std::min_element(costs.begin(), costs.end()) - costs.begin());
      group.push_back(*cheapest);
      rest.erase(cheapest);
    }
    return group;
  }

  PairFinder pair_of_;
  Members fitting_;
};

}  // namespace

FieldSet candidate_fields() {
  FieldSet fields = availability_inputs().remove(ProcessKey("idle")).remove(ProcessKey("seen_working"));
  fields.add({"name", "uuid", "mig.profile", "memory.reserved", "memory.free", "claim.user"});
  fields.add({"availability.reason", "availability.warning", "power.draw"}).add(slow_availability_inputs);
  fields.add<Scope::process>(
      {"user", "command", "used_memory", "slurm_job", "pod", "pod.name", "pod.namespace", "container"});
  return fields.add<Scope::system>({"count"});
}

std::vector<Candidate> candidates_in(const Snapshot& machine, const Allowed& allowed, const Demand& demand) {
  std::vector<Candidate> candidates;
  const auto add = [&](const Gpu& gpu, const Gpu& part) {
    Candidate& candidate = candidates.emplace_back(Candidate{&gpu, &part, obstacle_for(gpu, part, demand)});
    if (!part["uuid"] && !candidate.obstacle) candidate.obstacle = "its UUID cannot be read";
    const bool is_hidden = part["uuid"] && !allowed.uuids.contains(candidate.uuid());
    if (is_hidden) candidate.obstacle = formatted("not in CUDA_VISIBLE_DEVICES=\"{}\"", allowed.variable);
    const double wanted = demand.free_bytes.value_or(0);
    const Reading<double> room = part.number("memory.total").map([&](double total) {
      return total - part.number("memory.reserved").value_or(0);
    });
    candidate.can_ever_fit = !is_hidden && room.value_or(wanted) >= wanted;
  };
  for (const Gpu& gpu : machine.gpus) {
    if (gpu.mig.empty()) add(gpu, gpu);
    for (const Gpu& instance : gpu.mig) add(gpu, instance);
  }
  return candidates;
}

std::vector<Candidate> choose(const std::vector<Candidate>& candidates, const std::vector<Pair>& pairs,
                              std::size_t count) {
  std::vector<Candidate> chosen;
  for (const Candidate* one : Chooser(candidates, pairs).best(count)) chosen.push_back(*one);
  return chosen;
}

}  // namespace gpufacts
