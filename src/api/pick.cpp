#include "api/pick.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/visible_devices.hpp"
#include "base/format.hpp"
#include "base/grouping.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "collect/collect.hpp"
#include "collect/read_host.hpp"
#include "os/enclosing_claims.hpp"
#include "os/host.hpp"
#include "os/threads.hpp"

namespace gpufacts {
namespace {

constexpr double largest_memory = 1e18;
/// A hung GPU must not hold up a choice among the others, nor let their readings grow old.
constexpr double quick_seconds = 1;
constexpr double seconds_between_tries = 0.5;
constexpr std::chrono::milliseconds time_between_questions{100};

std::string titles_of(const std::vector<const Candidate*>& candidates) {
  std::vector<unsigned> gpus;
  std::vector<std::string> titles;
  for (const Candidate* one : candidates) {
    if (one->is_instance()) {
      titles.push_back(formatted("GPU {} MIG {}", one->gpu->index(), one->part->index()));
    } else {
      gpus.push_back(static_cast<unsigned>(one->gpu->index()));
    }
  }
  if (!gpus.empty()) titles.insert(titles.begin(), gpus_called(gpus));
  return join(titles, ", ");
}

bool could_be_enough(const std::vector<Candidate>& candidates, std::size_t count) {
  const auto suffice = [&](bool instances) {
    const auto counts = [&](const Candidate& one) { return one.can_ever_fit && one.is_instance() == instances; };
    return std::cmp_greater_equal(std::ranges::count_if(candidates, counts), count);
  };
  return suffice(false) || suffice(true);
}

Pick shortage_among(const std::vector<Candidate>& candidates, const Demand& demand) {
  Pick none{.uuids = {}, .could_succeed_later = could_be_enough(candidates, demand.count)};
  Grouping<std::string, const Candidate*> by_obstacle;
  for (const Candidate& one : candidates) {
    if (one.obstacle) by_obstacle[*one.obstacle].push_back(&one);
  }
  for (const auto& [obstacle, members] : by_obstacle)
    none.obstacles.push_back(formatted("{}: {}", titles_of(members), obstacle));

  const auto fitting = std::ranges::count_if(candidates, [](const Candidate& one) { return !one.obstacle; });
  const std::string wanted =
      demand.free_bytes ? formatted("{} with {} free", counted(demand.count, "GPU"), size_text(*demand.free_bytes))
                        : counted(demand.count, "free GPU");
  const std::string cause = std::cmp_less(fitting, demand.count)
                                ? formatted("found {} out of {}", fitting, candidates.size())
                                : "MIG instances and whole GPUs cannot be used together";
  none.shortage = formatted("cannot pick {}: {}", wanted, cause);
  return none;
}

std::vector<std::string> doubts_about(const std::vector<Candidate>& candidates, const std::vector<Candidate>& chosen) {
  std::vector<std::string> doubts;
  const Gpu* last = nullptr;
  for (const Candidate& one : candidates) {
    const Reading<std::string> warning = one.gpu->text("availability.warning");
    if (one.obstacle || !warning || std::exchange(last, one.gpu) == one.gpu) continue;
    const bool is_chosen = std::ranges::count(chosen, one.gpu, &Candidate::gpu) > 0;
    doubts.push_back(formatted("{} GPU {}, which may need a reset: {}", is_chosen ? "had to take" : "passed over",
                               one.gpu->index(), *warning));
  }
  return doubts;
}

class Picker {
 public:
  explicit Picker(const PickOptions& options) : options_(options) {}

  Pick try_once(const FieldSet& fields) {
    const Snapshot machine = read(fields, quick_seconds);
    Pick found = pick_from(machine);
    const auto is_late = [](const Gpu& gpu) { return gpu.fault() == Missing{Reason::timed_out}; };
    if (!found.uuids.empty() || std::ranges::none_of(machine.gpus, is_late)) return found;
    // A GPU that is only slow gets its time. The others may be taken meanwhile, so they are read once more.
    static_cast<void>(read(fields, never));
    return pick_from(read(fields, never));
  }

 private:
  [[nodiscard]] Snapshot read(const FieldSet& fields, double seconds_for_each_gpu) const {
    Request request = options_.request;
    request.fields = fields;
    request.gpu_timeout_seconds = seconds_for_each_gpu;
    Snapshot machine = collect(request);
    throw_if_driver_is_down(machine);
    return machine;
  }

  // A program that holds GPUs may mean to use them itself, so those of a pick around this one come last.
  Pick pick_from(Snapshot machine) {
    enclosing_ = {};
    Pick found = pick_among_unclaimed(machine);
    return found.uuids.empty() && set_enclosing_claims_aside(machine.gpus) ? pick_among_unclaimed(machine) : found;
  }

  /// Gives whether there were any. Each GPU is left with the claim that stands in this pick's way, if it has one.
  bool set_enclosing_claims_aside(std::vector<Gpu>& parts) {
    bool has_found_any = false;
    for (Gpu& part : parts) {
      has_found_any |= set_enclosing_claims_aside(part.mig);
      const std::vector<Claim> claims = claims_on(part.id().uuid);
      if (std::ranges::none_of(claims, [&](const Claim& claim) { return enclosing_.has(claim); })) continue;
      has_found_any = true;
      const std::optional<Claimant> rival = rival_among(claims);
      part.set("claim.pid", rival ? Reading<std::int64_t>(rival->pid) : Reason::no_data);
      if (rival && rival->user_id != claims.front().claimant.user_id) part.set("claim.user", rival->user_id.text);
    }
    return has_found_any;
  }

  /// Without those that this pick has just made.
  [[nodiscard]] std::vector<Claim> claims_on(const std::string& uuid) const {
    return options_.claims != nullptr ? options_.claims->claims_on(uuid) : Claims().claims_on(uuid);
  }

  std::optional<Claimant> rival_among(const std::vector<Claim>& claims) {
    const auto rival = std::ranges::find_if(claims, [&](const Claim& claim) { return !enclosing_.has(claim); });
    return rival != claims.end() ? std::optional(rival->claimant) : std::nullopt;
  }

  void rule_out_what_we_hold(std::vector<Candidate>& candidates) {
    const auto is_our_own = [&](const Claim& claim) { return enclosing_.is_our_own(claim); };
    for (Candidate& one : candidates) {
      if (std::ranges::any_of(claims_on(one.uuid()), is_our_own)) one.can_ever_fit = false;
    }
  }

  Pick pick_among_unclaimed(const Snapshot& machine) {
    const Allowed allowed{allowed_uuids(machine), cuda_environment().visible_devices.value_or("")};
    std::vector<Candidate> candidates = candidates_in(machine, allowed, options_.demand);
    const std::size_t count = options_.demand.count;
    const auto is_a_free_gpu = [](const Candidate& one) { return !one.obstacle && !one.is_instance(); };
    // Links are slow to read, and matter only where there is a choice.
    const bool has_choice = count > 1 && std::cmp_greater(std::ranges::count_if(candidates, is_a_free_gpu), count);
    if (has_choice && pairs_.empty()) pairs_ = read(FieldSet().add<Scope::pair>({"path"}), quick_seconds).pairs;

    const std::vector<Candidate> chosen =
        options_.claims != nullptr ? choose_and_claim(candidates) : choose(candidates, pairs_, count);
    if (chosen.empty()) {
      rule_out_what_we_hold(candidates);
      return shortage_among(candidates, options_.demand);
    }
    Pick found;
    for (const Candidate& one : chosen) found.uuids.push_back(one.uuid());
    found.doubts = doubts_about(candidates, chosen);
    return found;
  }

  std::set<std::string> allowed_uuids(const Snapshot& machine) {
    if (auto uuids = uuids_allowed_by(cuda_environment(), machine)) return std::move(*uuids);
    if (!options_.request.may_start_cuda) {
      throw Error(
          ErrorCode::failed,
          "only CUDA can tell which GPUs CUDA_VISIBLE_DEVICES means on this machine, and once CUDA has "
          "started, this program cannot change GPUs: put UUIDs in the variable, or set CUDA_DEVICE_ORDER=PCI_BUS_ID");
    }
    if (!known_to_cuda_) {
      known_to_cuda_.emplace();
      read({"uuid", "cuda.index", "mig.profile"}, never).for_each_record([&](Scope scope, const Record& record) {
        const Reading<Value>& uuid = record.get(GpuKey("uuid"));
        if (scope == Scope::gpu && uuid && record.get(GpuKey("cuda.index")))
          known_to_cuda_->insert(std::get<std::string>(*uuid));
      });
    }
    return *known_to_cuda_;
  }

  // A rival may lock another level at the same moment. Each looks again afterwards, so at least one sees the other.
  bool try_to_claim(const std::string& uuid) {
    const std::vector<Claim> before = claims_on(uuid);
    return !rival_among(before) && options_.claims->try_to_claim(uuid, before.empty() ? 0 : before.back().level + 1) &&
           !rival_among(claims_on(uuid));
  }

  // Another pick may have taken one since the machine was read.
  std::vector<Candidate> choose_and_claim(std::vector<Candidate>& candidates) {
    const Claims& claims = *options_.claims;
    claims.begin_turn();
    std::vector<Candidate> chosen;
    for (;;) {
      chosen = choose(candidates, pairs_, options_.demand.count);
      const auto lost = std::ranges::find_if(chosen, [&](const Candidate& one) { return !try_to_claim(one.uuid()); });
      if (lost == chosen.end()) break;
      claims.release_all();
      const std::optional<Claimant> holder = rival_among(claims_on(lost->uuid()));
      std::ranges::find(candidates, lost->part, &Candidate::part)->obstacle =
          "held by another pick" + (holder ? formatted(" (PID {})", holder->pid) : "");
    }
    claims.end_turn();
    return chosen;
  }

  const PickOptions& options_;
  EnclosingClaims enclosing_;
  std::vector<Pair> pairs_;
  std::optional<std::set<std::string>> known_to_cuda_;
};

}  // namespace

Pick pick(const PickOptions& options, const std::function<bool(const Pick&)>& keeps_waiting) {
  require_linux("`pick`");
  const double end = steady_seconds() + options.wait_seconds;
  Picker picker(options);
  for (bool is_first = true;; is_first = false) {
    Pick found = picker.try_once(is_first ? candidate_fields().add({"availability"}) : candidate_fields());
    if (!found.uuids.empty() || steady_seconds() >= end) return found;
    if (!found.could_succeed_later) {
      found.shortage += ", and waiting cannot change that";
      return found;
    }
    const double next_try = std::min(steady_seconds() + seconds_between_tries, end);
    for (; steady_seconds() < next_try; pause_for(time_between_questions)) {
      if (!keeps_waiting(found)) return found;
    }
  }
}

double parse_memory_size(std::string_view text) {
  const double bytes = parse_size(text).value_or(0);
  if (bytes <= 0 || bytes > largest_memory)
    throw Error(ErrorCode::bad_input, formatted("\"{}\" is not a memory size such as 20G or 512MiB", text));
  return bytes;
}

}  // namespace gpufacts
