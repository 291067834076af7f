#include "metrics/state_log.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpufacts {
namespace {

std::string words_for(const SourceState& state) {
  if (state.source == whole_gpu) return state.trouble ? "down: " + state.trouble->text() : "up again";
  if (!state.trouble) return formatted("its {} can be read again", state.source.label);
  return formatted("its {} cannot be read: {}", state.source.label, state.trouble->text());
}

}  // namespace

std::vector<std::string> StateLog::changes_in(const LiveGpu& live) {
  const Sample& sample = *live.sample;
  const GpuId id = live.gpu.id();
  // A GPU that is down from the start has no UUID yet.
  const std::string index = std::to_string(id.index);
  if (!id.uuid.empty() && !by_gpu_.contains(id.uuid) && by_gpu_.contains(index))
    by_gpu_[id.uuid] = by_gpu_.extract(index).mapped();
  Known& known = by_gpu_[id.uuid.empty() ? index : id.uuid];
  std::vector<std::string> lines;
  const auto tell = [&](const std::string& change) { lines.push_back(formatted("GPU {}: {}", id.index, change)); };

  for (const SourceState& state : source_states(sample)) {
    const std::optional<Reason> now = state.trouble ? std::optional(state.trouble->reason) : std::nullopt;
    // What a GPU lacks from the start is no news.
    const bool is_usual = !state.trouble || is_refusal(*state.trouble);
    std::optional<Reason>& before =
        known.troubles.try_emplace(state.source.id, is_usual ? now : std::nullopt).first->second;
    if (std::exchange(before, now) != now) tell(words_for(state));
  }
  if (sample.gpu.fault()) return lines;

  const std::size_t instances = sample.gpu.mig.size();
  if (std::exchange(known.instances, instances).value_or(instances) != instances)
    tell("it now has " + counted(instances, "MIG instance"));
  if (sample.sums.energy.seconds > 0) {
    const EnergyMethod method = sample.energy.newest_quality().method;
    if (std::exchange(known.method, method).value_or(method) != method)
      tell(formatted("its energy now comes from {}", to_string(method)));
  }
  return lines;
}

std::optional<std::string> StateLog::change_of_driver_in(const Snapshot& machine) {
  const Problem* problem = machine.problems.empty() ? nullptr : &machine.problems.front();
  const std::string failure = problem != nullptr ? problem->message + " " + problem->advice : "";
  if (std::exchange(driver_failure_, failure) == failure) return std::nullopt;
  return problem != nullptr ? failure : "The driver works again.";
}

}  // namespace gpufacts
