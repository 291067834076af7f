#include "views/check.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/grouping.hpp"
#include "base/text.hpp"
#include "terminal/table.hpp"
#include "views/parts.hpp"

namespace gpufacts {
namespace {
using health::Check;
using health::Verdict;

Line verdict_label(Verdict verdict) {
  constexpr std::array<std::pair<std::string_view, Tone>, 4> labels{
      {{"SKIP", Tone::faint}, {"PASS", Tone::good}, {"WARN", Tone::warning}, {"FAIL", Tone::bad}}};
  const auto& [word, tone] = labels.at(static_cast<std::size_t>(verdict));
  return {word, tone};
}

std::vector<SharedCheck> merged_if(const std::vector<Check>& checks, const std::function<bool(const Check&)>& belongs) {
  Grouping<std::pair<std::string_view, std::string_view>, const Check*> equal_checks;
  Grouping<std::string_view, const Check*> by_id;
  for (const Check& check : checks) {
    if (belongs(check)) by_id[check.id].push_back(&check);
  }
  for (const auto& [id, members] : by_id) {
    for (const Check* check : members) equal_checks[{id, check->evidence}].push_back(check);
  }
  std::vector<SharedCheck> merged;
  for (const auto& [key, members] : equal_checks) {
    SharedCheck& shared = merged.emplace_back(SharedCheck{members.front()});
    for (const Check* check : members) {
      if (check->gpu) shared.gpus.push_back(static_cast<unsigned>(*check->gpu));
    }
  }
  return merged;
}

// A GPU that does not answer is one failure. That its other checks could not run goes without saying.
std::vector<Check> without_obvious_skips(std::vector<Check> checks) {
  std::set<std::optional<std::int64_t>> silent;
  for (const Check& check : checks) {
    if (check.id == "response" && check.verdict == Verdict::fail) silent.insert(check.gpu);
  }
  std::erase_if(checks,
                [&](const Check& check) { return check.verdict == Verdict::skip && silent.contains(check.gpu); });
  return checks;
}

Page check_lines(const SharedCheck& shared, int columns) {
  const Check& check = *shared.check;
  Page page = wrapped(verdict_label(check.verdict).add("  "), shared.text(), columns);
  if (!check.advice.empty()) append(page, wrapped("      ", check.advice, columns, Tone::accent));
  return page;
}

std::string tally_of(const std::vector<Check>& all_checks) {
  const std::vector<Check> checks = without_obvious_skips(all_checks);
  std::vector<std::string> parts;
  const auto add = [&](std::string_view words, const auto& belongs) {
    if (const auto count = std::ranges::count_if(checks, belongs)) parts.push_back(formatted("{} {}", count, words));
  };
  add("failed", [](const Check& check) { return check.verdict == Verdict::fail; });
  add("warned", [](const Check& check) { return check.verdict == Verdict::warn; });
  add("passed", [](const Check& check) { return check.verdict == Verdict::pass; });
  add("ignored", [](const Check& check) { return check.is_ignored; });
  add("could not be checked", [](const Check& check) { return check.verdict == Verdict::skip && !check.is_ignored; });
  return join(parts, ", ");
}

bool is_unfinished(const std::vector<Check>& checks) {
  return std::ranges::any_of(checks, [](const Check& check) { return check.id == "load" && check.is_alarm(); });
}

std::string outcome_of(const std::vector<Check>& checks) {
  return is_unfinished(checks) ? "the load test did not finish" : tally_of(checks);
}

Page result_lines(const Line& label, std::string_view outcome, int columns) {
  return wrapped(Line("Result: ", Tone::title).append(label).add("  "), outcome, columns);
}

std::string summary_of(const std::vector<Check>& checks) {
  std::vector<SharedCheck> alarms = merged_across_gpus(checks, Verdict::fail);
  std::ranges::copy(merged_across_gpus(checks, Verdict::warn), std::back_inserter(alarms));
  if (alarms.empty()) return tally_of(checks);
  std::vector<std::string> others;
  for (std::size_t i = 1; i < alarms.size(); ++i) others.push_back(alarms[i].title());
  return formatted("{}{}{}", alarms.front().text(), others.empty() ? "" : "; also ", join(others, ", "));
}

std::pair<bool, Verdict> weight_of(const health::MachineChecks& machine) {
  return {machine.error.has_value(), verdict_of(machine.checks)};
}

Line label_of(const health::MachineChecks& machine) {
  return machine.error ? Line("ERROR", Tone::bad) : verdict_label(verdict_of(machine.checks));
}

}  // namespace

std::string SharedCheck::title() const {
  return gpus.empty() ? check->id : formatted("{} {}", gpus_called(gpus), check->id);
}

std::string SharedCheck::text() const { return formatted("{}: {}", title(), check->evidence); }

std::vector<SharedCheck> merged_across_gpus(const std::vector<Check>& checks, Verdict verdict) {
  return merged_if(checks, [&](const Check& check) { return check.verdict == verdict && !check.is_ignored; });
}

std::vector<SharedCheck> ignored_checks(const std::vector<Check>& checks) {
  return merged_if(checks, &Check::is_ignored);
}

std::vector<std::string> unchecked_by_reason(const std::vector<Check>& all_checks) {
  const std::vector<Check> checks = without_obvious_skips(all_checks);
  const auto answers = [](const Check& check) { return check.id == "response" && check.verdict != Verdict::fail; };
  const auto gpu_count = std::ranges::count_if(checks, answers);
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [check, gpus] : merged_across_gpus(checks, Verdict::skip)) {
    const bool is_all = gpus.empty() || std::ssize(gpus) == gpu_count;
    const std::string reason = is_all ? check->evidence : formatted("{}: {}", gpus_called(gpus), check->evidence);
    by_reason[reason].emplace_back(check->id);
  }
  std::vector<std::string> lines;
  for (const auto& [reason, ids] : by_reason) lines.push_back(formatted("{} ({})", join(ids, ", "), reason));
  return lines;
}

std::string check_headline(const std::vector<Check>& checks) {
  return formatted("{}: {}", verdict_label(verdict_of(checks)).text(), outcome_of(checks));
}

Page check_view(const std::vector<Check>& checks, bool shows_every_pass, int columns) {
  const bool has_passed = verdict_of(checks) == Verdict::pass;
  const auto is_shown = [&](const Check& check) {
    if (check.is_alarm() || shows_every_pass) return true;
    // The load test's passes are its figures, but must not push an alarm off the screen.
    return has_passed ? check.id.starts_with("load.") : check.id == "load.sustained" && !is_unfinished(checks);
  };
  Page page;
  for (const Verdict verdict : {Verdict::fail, Verdict::warn, Verdict::pass}) {
    for (const SharedCheck& shared : merged_across_gpus(checks, verdict)) {
      if (is_shown(*shared.check)) append(page, check_lines(shared, columns));
    }
  }
  const Line skipped = verdict_label(Verdict::skip).add("  ");
  for (const SharedCheck& shared : ignored_checks(checks))
    append(page, wrapped(skipped, shared.text(), columns, Tone::faint));
  for (const std::string& line : unchecked_by_reason(checks))
    append(page, wrapped(skipped, line, columns, Tone::faint));
  append_paragraph(page, result_lines(verdict_label(verdict_of(checks)), outcome_of(checks), columns));
  return page;
}

Page machine_rows(std::vector<health::MachineChecks> machines, int columns) {
  std::ranges::stable_sort(machines, std::greater(), weight_of);
  Table table("lll");
  for (const health::MachineChecks& machine : machines) {
    const std::string host = machine.host.value_or("");
    const std::string source = machine.file.value_or(host);
    table.add_row({label_of(machine), contains(source, host) ? source : formatted("{} ({})", source, host),
                   machine.error ? *machine.error : summary_of(machine.checks)});
  }
  return table.lines_within(columns, 2);
}

Page machine_pages(const std::vector<health::MachineChecks>& machines, int columns) {
  Page page;
  for (const health::MachineChecks& machine : machines) {
    page.insert(page.end(), {Line(), Line(machine.host.value_or(""), Tone::label)});
    append(page, machine.error ? wrapped(label_of(machine).add("  "), *machine.error, columns)
                               : check_view(machine.checks, true, columns));
  }
  return page;
}

Page machines_result(std::vector<health::MachineChecks> machines, const Page& caveat, int columns) {
  std::ranges::stable_sort(machines, std::greater(), weight_of);
  Grouping<std::string, const health::MachineChecks*> by_label;
  for (const health::MachineChecks& machine : machines) by_label[lower(label_of(machine).text())].push_back(&machine);
  std::vector<std::string> counts;
  for (const auto& [label, members] : by_label) counts.push_back(formatted("{} {}", members.size(), label));
  Page page(1);
  append(page, caveat);
  if (!caveat.empty()) page.emplace_back();
  append(page, result_lines(label_of(machines.front()),
                            formatted("{}: {}", counted(machines.size(), "machine"), join(counts, ", ")), columns));
  return page;
}

}  // namespace gpufacts
