#include "views/check.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/grouping.hpp"
#include "base/text.hpp"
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

struct SharedCheck {
  const Check* check;
  std::vector<unsigned> gpus{};
};

std::vector<SharedCheck> merged_across_gpus(const std::vector<Check>& checks, Verdict verdict) {
  Grouping<std::pair<std::string_view, std::string_view>, const Check*> equal_checks;
  for (const Check& check : checks) {
    if (check.verdict == verdict) equal_checks[{check.id, check.evidence}].push_back(&check);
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

Page check_lines(const SharedCheck& shared, int columns) {
  const Check& check = *shared.check;
  const std::string subject = shared.gpus.empty() ? "" : gpus_called(shared.gpus) + " ";
  Page page = wrapped(verdict_label(check.verdict).add("  "), formatted("{}{}: {}", subject, check.id, check.evidence),
                      columns);
  if (!check.advice.empty()) append(page, wrapped("      ", check.advice, columns, Tone::accent));
  return page;
}

Page unchecked_lines(const std::vector<Check>& checks, std::size_t gpu_count, int columns) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [check, gpus] : merged_across_gpus(checks, Verdict::skip)) {
    const bool is_all = gpus.empty() || gpus.size() == gpu_count;
    by_reason[is_all ? check->evidence : formatted("{}: {}", gpus_called(gpus), check->evidence)].emplace_back(
        check->id);
  }
  Page page;
  for (const auto& [reason, ids] : by_reason)
    append(page, wrapped(verdict_label(Verdict::skip).add("  "), formatted("{} ({})", join(ids, ", "), reason), columns,
                         Tone::faint));
  return page;
}

std::string tally_of(const std::vector<Check>& checks) {
  std::vector<std::string> parts;
  for (const auto& [verdict, words] : {std::pair{Verdict::fail, "failed"},
                                       {Verdict::warn, "warned"},
                                       {Verdict::pass, "passed"},
                                       {Verdict::skip, "could not be checked"}}) {
    const auto count = std::count_if(checks.begin(), checks.end(),
                                     [verdict = verdict](const Check& check) { return check.verdict == verdict; });
    if (count > 0) parts.push_back(formatted("{} {}", count, words));
  }
  return join(parts, ", ");
}

}  // namespace

std::string check_headline(const std::vector<Check>& checks) {
  return formatted("{}: {}", verdict_label(verdict_of(checks)).text(), tally_of(checks));
}

Page check_view(const std::vector<Check>& checks, bool shows_every_pass, int columns) {
  const bool is_unfinished = std::any_of(checks.begin(), checks.end(), [](const Check& check) {
    return check.id == "load" && check.verdict != Verdict::pass;
  });
  Page page;
  for (const Verdict verdict : {Verdict::fail, Verdict::warn, Verdict::pass}) {
    for (const SharedCheck& shared : merged_across_gpus(checks, verdict)) {
      const bool is_figure = shared.check->id.starts_with("load.") && !is_unfinished;
      if (verdict != Verdict::pass || shows_every_pass || is_figure) append(page, check_lines(shared, columns));
    }
  }
  const auto gpu_count =
      std::count_if(checks.begin(), checks.end(), [](const Check& check) { return check.id == "response"; });
  append(page, unchecked_lines(checks, static_cast<std::size_t>(gpu_count), columns));
  const Line lead = Line("Result: ", Tone::title).append(verdict_label(verdict_of(checks))).add("  ");
  append_paragraph(page,
                   wrapped(lead, is_unfinished ? "the load test did not run to its end" : tally_of(checks), columns));
  return page;
}

}  // namespace gpufacts
