#include "analysis/health/check.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/format.hpp"
#include "base/text.hpp"
#include "model/advice.hpp"

namespace gpufacts::health {

std::string_view name_of(Verdict verdict) {
  constexpr std::array<std::string_view, 4> names{"skip", "pass", "warn", "fail"};
  return names.at(static_cast<std::size_t>(verdict));
}

Ruling gravest(const std::vector<Ruling>& rulings) {
  constexpr std::size_t most_told = 16;
  Ruling worst = std::ranges::max(rulings, {}, &Ruling::verdict);
  std::vector<std::string> evidence;
  std::set<std::string_view> seen;
  for (const Ruling& ruling : rulings) {
    const bool is_new = ruling.verdict == worst.verdict && ruling.applies && seen.insert(ruling.evidence).second;
    if (is_new && evidence.size() < most_told) evidence.push_back(ruling.evidence);
  }
  if (seen.size() > most_told) evidence.push_back(formatted("and {} more", seen.size() - most_told));
  worst.applies = !evidence.empty();
  worst.evidence = join(evidence, "; ");
  return worst;
}

Verdict verdict_of(const std::vector<Check>& checks) {
  Verdict whole = Verdict::skip;
  for (const Check& check : checks) whole = std::max(whole, check.verdict);
  return whole;
}

bool has_errors(const std::vector<MachineChecks>& machines) {
  return std::ranges::any_of(machines, [](const MachineChecks& machine) { return machine.error.has_value(); });
}

Verdict verdict_of(const std::vector<MachineChecks>& machines) {
  Verdict whole = Verdict::skip;
  for (const MachineChecks& machine : machines) whole = std::max(whole, verdict_of(machine.checks));
  return whole;
}

std::vector<Check> for_the_system_of(const Snapshot& machine, std::vector<Check> checks) {
  if (!runs_windows(machine)) return checks;
  for (Check& check : checks) check.advice = advice::on_windows(check.advice);
  return checks;
}

std::vector<Check> with_ignored(std::vector<Check> checks, const std::vector<std::string>& ids) {
  for (Check& check : checks) {
    if (std::ranges::find(ids, check.id) == ids.end()) continue;
    const std::string found = formatted("ignored; it would {}: {}", name_of(check.verdict), check.evidence);
    check = {skip(check.is_alarm() ? found : "ignored"), check.id, check.gpu, true};
  }
  return checks;
}

}  // namespace gpufacts::health
