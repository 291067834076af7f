#include "api/pick.hpp"

#include <algorithm>
#include <cmath>
#include <thread>

#include "analysis/visible_devices.hpp"
#include "base/format.hpp"
#include "base/grouping.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "collect/collect.hpp"
#include "collect/read_host.hpp"

namespace gpufacts {
namespace {

constexpr double largest_memory = 1e18;
constexpr double seconds_between_tries = 0.5;
constexpr std::chrono::milliseconds time_between_questions{100};

class Picker {
 public:
  explicit Picker(const PickOptions& options) : options_(options) {}

  Pick try_once() {
    const Snapshot machine = read(candidate_fields());
    std::vector<Candidate> candidates = candidates_in(machine, allowed_uuids(machine), options_.demand);
    const std::size_t count = options_.demand.count;
    const auto is_a_free_gpu = [](const Candidate& one) { return !one.obstacle && one.part == one.gpu; };
    // Links are slow to read, and matter only where there is a choice.
    const bool has_choice = count > 1 && std::cmp_greater(std::ranges::count_if(candidates, is_a_free_gpu), count);
    if (has_choice && pairs_.empty()) pairs_ = read(FieldSet().add<Scope::pair>({"path"})).pairs;

    Pick found;
    for (const Candidate& one :
         options_.claims != nullptr ? choose_and_claim(candidates) : choose(candidates, pairs_, count))
      found.uuids.push_back(one.uuid());
    if (found.uuids.empty()) explain(candidates, found);
    return found;
  }

  /// Whether waiting could help.
  [[nodiscard]] bool has_enough_gpus() const { return possible_count_ >= options_.demand.count; }

 private:
  [[nodiscard]] Snapshot read(const FieldSet& fields) const {
    Request request = options_.request;
    request.fields = fields;
    Snapshot machine = collect(request);
    throw_if_driver_is_down(machine);
    return machine;
  }

  std::set<std::string> allowed_uuids(const Snapshot& machine) {
    if (auto uuids = uuids_allowed_by(cuda_environment(), machine)) return std::move(*uuids);
    if (!options_.request.may_start_cuda) {
      throw Error(ErrorCode::failed,
                  "only CUDA can tell which GPUs CUDA_VISIBLE_DEVICES means on this machine, and starting it would fix "
                  "this program's choice: put UUIDs in the variable, or set CUDA_DEVICE_ORDER=PCI_BUS_ID");
    }
    if (!known_to_cuda_) {
      known_to_cuda_.emplace();
      read({"uuid", "cuda.index", "mig.profile"}).for_each_record([&](Scope scope, const Record& record) {
        const Reading<Value>& uuid = record.get(GpuKey("uuid"));
        if (scope == Scope::gpu && uuid && record.get(GpuKey("cuda.index")))
          known_to_cuda_->insert(std::get<std::string>(*uuid));
      });
    }
    return *known_to_cuda_;
  }

  // Another pick may have taken one since the machine was read.
  std::vector<Candidate> choose_and_claim(std::vector<Candidate>& candidates) const {
    const Claims& claims = *options_.claims;
    claims.begin_turn();
    std::vector<Candidate> chosen;
    for (;;) {
      chosen = choose(candidates, pairs_, options_.demand.count);
      const auto lost =
          std::ranges::find_if(chosen, [&](const Candidate& one) { return !claims.try_to_claim(one.uuid()); });
      if (lost == chosen.end()) break;
      claims.release_all();
      const auto holder =
          claims.claimant_of(lost->uuid()).map([](const Claimant& one) { return formatted(" (PID {})", one.pid); });
      std::ranges::find(candidates, lost->part, &Candidate::part)->obstacle =
          "held by another pick" + holder.value_or("");
    }
    claims.end_turn();
    return chosen;
  }

  void explain(const std::vector<Candidate>& candidates, Pick& found) {
    std::size_t fitting = 0;
    possible_count_ = 0;
    Grouping<std::string, std::string> titles_by_obstacle;
    for (const Candidate& one : candidates) {
      if (one.obstacle) titles_by_obstacle[*one.obstacle].push_back(one.title());
      if (!one.obstacle) ++fitting;
      if (one.can_ever_fit) ++possible_count_;
    }
    for (const auto& [obstacle, titles] : titles_by_obstacle)
      found.obstacles.push_back(formatted("{}: {}", join(titles, ", "), obstacle));
    const auto& [count, free_bytes] = options_.demand;
    const std::string room =
        free_bytes ? formatted(" with {} free", display(static_cast<std::int64_t>(*free_bytes), Unit::bytes)) : "";
    const std::string wanted = counted(count, free_bytes ? "GPU" : "free GPU") + room;
    found.shortage = fitting >= count
                         ? formatted("cannot pick {}: MIG instances and whole GPUs cannot be used together", wanted)
                         : formatted("cannot pick {}: found {} among {}", wanted, fitting, candidates.size());
  }

  const PickOptions& options_;
  std::vector<Pair> pairs_;
  std::optional<std::set<std::string>> known_to_cuda_;
  std::size_t possible_count_ = 0;
};

}  // namespace

Pick pick(const PickOptions& options, const std::function<bool(const Pick&)>& keeps_waiting) {
  const double end = steady_seconds() + options.wait_seconds;
  Picker picker(options);
  for (;;) {
    Pick found = picker.try_once();
    if (!found.uuids.empty() || steady_seconds() >= end) return found;
    if (!picker.has_enough_gpus()) {
      found.shortage += ", and waiting cannot change that";
      return found;
    }
    const double next_try = std::min(steady_seconds() + seconds_between_tries, end);
    for (; steady_seconds() < next_try; std::this_thread::sleep_for(time_between_questions)) {
      if (!keeps_waiting(found)) return found;
    }
  }
}

double parse_memory_size(std::string_view text) {
  const std::string typed = lower(trim(text));
  const std::size_t digits = std::min(typed.find_first_not_of("0123456789."), typed.size());
  const std::optional<double> number = parse_real(typed.substr(0, digits));
  const std::string_view unit = trim(std::string_view(typed).substr(digits));
  constexpr std::string_view prefixes = "kmgt";
  const std::size_t power = unit.empty() ? std::string_view::npos : prefixes.find(unit.front());
  const bool has_unit =
      power != std::string_view::npos && (unit.size() == 1 || unit.substr(1) == "b" || unit.substr(1) == "ib");
  const double bytes = number && has_unit ? *number * std::pow(1024, power + 1) : 0;
  if (bytes <= 0 || bytes > largest_memory)
    throw Error(ErrorCode::bad_input, formatted("\"{}\" is no size of memory, such as 20G or 512MiB", text));
  return bytes;
}

}  // namespace gpufacts
