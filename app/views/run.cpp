#include "views/run.hpp"

#include <cctype>

#include "base/format.hpp"
#include "base/grouping.hpp"
#include "base/text.hpp"
#include "views/job_gpus.hpp"
#include "views/parts.hpp"
#include "views/profile.hpp"
#include "views/run_table.hpp"

namespace gpufacts {
namespace {

// What a large job's text has room for, beside its first finding.
constexpr std::size_t most_lines_of_further_findings = 7;
constexpr std::size_t most_kinds_of_problems = 2;
constexpr std::ptrdiff_t most_pieces_of_evidence = 2;

std::string energy_words(const Energy& energy) {
  std::string words = formatted("{} (by {}, every {})", display(energy.joules, Unit::joules), to_string(energy.method),
                                display(energy.resolution, Unit::seconds));
  if (energy.includes_cpu) words += "; includes the CPU";
  if (energy.unmeasured_seconds > 0) {
    words += formatted("; {} could not be measured", display(energy.unmeasured_seconds, Unit::seconds));
  }
  return words;
}

Page one_gpu(const RunGpu& gpu, int columns) {
  constexpr int label_columns = 15;
  const Gpu& identity = gpu.recording.gpu;
  Page page = wrapped({}, formatted("GPU {}: {}", identity.index(), gpu_name(identity)), columns, Tone::label);
  for (const auto& [label, value] : figures_of(gpu.recording, gpu.working)) {
    append(page, wrapped(Line("  " + label).pad_to(label_columns), value, columns));
  }
  return page;
}

Page finding_lines(const FindingGroup& group, std::size_t number, int columns) {
  const Line indent("    ");
  Line lead(formatted("{:2}. ", number), Tone::accent);
  Page page;
  if (!group.headline.empty()) append(page, wrapped(std::exchange(lead, indent), group.headline, columns, Tone::title));
  for (const std::string& evidence : group.evidence)
    append(page, wrapped(std::exchange(lead, indent), evidence, columns));
  if (!group.advice.empty()) append(page, wrapped(indent, group.advice, columns));
  // The terminal folds it, so that it can be pasted.
  if (!group.command.empty()) page.push_back(Line(indent).add(group.command, Tone::accent));
  return page;
}

/// Those after the first: whole while there is room, then in one line each, and then only counted.
Page further_findings_in_brief(const std::vector<FindingGroup>& groups, int columns) {
  Page page;
  bool is_shortened = false;
  std::size_t next = 1;
  for (; next < groups.size(); ++next) {
    const Page whole = finding_lines(groups[next], next + 1, columns);
    const bool is_last = next + 1 == groups.size();
    is_shortened |= page.size() + whole.size() + (is_last ? 0 : 1) > most_lines_of_further_findings;
    if (!is_shortened) {
      append(page, whole);
      continue;
    }
    if (page.size() + 1 >= most_lines_of_further_findings) break;
    const FindingGroup& group = groups[next];
    const std::string& opening = group.headline.empty() ? group.evidence.front() : group.headline;
    page.push_back(Line(formatted("{:2}. ", next + 1), Tone::accent).add(opening).cut_to(columns));
  }
  if (is_shortened) {
    const std::string all = formatted("    --json and --report have all {} findings in full.", groups.size());
    page.push_back(Line(all, Tone::faint).cut_to(columns));
  }
  return page;
}

Page findings_list(const Run& run, int columns) {
  const std::vector<FindingGroup> groups = finding_groups(run);
  if (groups.empty()) return {};
  Page page{Line("Findings", Tone::title)};
  const std::size_t in_full = is_large_job(run) ? 1 : groups.size();
  for (std::size_t i = 0; i < in_full; ++i) append(page, finding_lines(groups[i], i + 1, columns));
  if (in_full < groups.size()) append(page, further_findings_in_brief(groups, columns));
  return page;
}

std::string shell_line(const std::vector<std::string>& command) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || contains("_-+=/.,:@%", {&letter, 1});
  };
  std::vector<std::string> words;
  for (const std::string& word : command) {
    words.push_back(!word.empty() && std::ranges::all_of(word, is_plain) ? word : shell_quoted(word));
  }
  return join(words, " ");
}

/// In a large job, a number alone does not lead to the GPU.
std::string gpus_in_a_finding(const std::vector<unsigned>& gpus, const Run& run, bool is_large) {
  const RunGpu* only = is_large && gpus.size() == 1 ? run.gpu(gpus.front()) : nullptr;
  return only != nullptr ? gpu_with_its_host(*only) : gpus_in_brief(gpus);
}

FindingGroup group_of(const std::vector<const Finding*>& findings, const Run& run, bool is_large) {
  const bool names_gpus = run.gpus.size() > 1;
  const Finding& first = *findings.front();
  FindingGroup group{.advice = first.advice, .command = shell_line(first.command), .members = findings};
  Grouping<std::string, unsigned> gpus_by_evidence;
  for (const Finding* finding : findings) {
    // The ranks of a job say the same of one line, with slightly different figures.
    std::vector<unsigned>& gpus = gpus_by_evidence[(first.headline.empty() ? *finding : first).evidence];
    // What is said of a rank names it.
    const bool names_a_rank = finding->id == FindingId::slow_rank || finding->kind == Finding::Kind::standstill ||
                              (finding->id == FindingId::hung && finding->pid);
    if (!finding->gpu || !names_gpus || names_a_rank) continue;
    const auto index = static_cast<unsigned>(*finding->gpu);
    if (std::ranges::count(gpus, index) == 0) gpus.push_back(index);
  }
  const std::ptrdiff_t pieces = std::ranges::distance(gpus_by_evidence);
  for (const auto& [evidence, gpus] : gpus_by_evidence) {
    const std::string whom = gpus.empty() ? "" : gpus_in_a_finding(gpus, run, is_large) + ". ";
    if (is_large && pieces > most_pieces_of_evidence) {
      group.evidence.push_back(formatted("{}{} ({} more like it)", whom, evidence, pieces - 1));
      break;
    }
    if (!first.headline.empty()) group.headline = whom + first.headline;
    group.evidence.push_back(first.headline.empty() ? whom + evidence : evidence);
    if (!first.headline.empty() && gpus.size() > 1) {
      group.evidence.back() += formatted(" These figures are those of GPU {}.", gpus.front());
    }
  }
  return group;
}

Page gpu_figures(const Run& run, int columns) {
  const std::vector<const RunGpu*> shown = shown_gpus(run);
  Page page;
  if (is_large_job(run)) {
    if (!shown.empty()) page = shown.size() == 1 ? one_gpu(*shown.front(), columns) : spread_lines(shown, columns);
    for (const std::string& note : notes_on_gpus(run)) append(page, wrapped({}, note, columns, Tone::faint));
    return page;
  }
  if (!shown.empty()) {
    page = shown.size() == 1 ? one_gpu(*shown.front(), columns) : run_table(shown, columns);
    append(page, wrapped({}, whole_board_caveat, columns, Tone::faint));
  }
  Page notes;
  for (const std::string& note : notes_on_gpus(run)) append(notes, wrapped({}, note, columns));
  append_paragraph(page, notes);
  return page;
}

/// A line for each of the first kinds, without advice.
Page problems_in_brief(std::string_view title, const std::vector<Problem>& problems, int columns) {
  const std::vector<Problem> kinds = in_brief(problems);
  Page page;
  for (std::size_t i = 0; i < std::min(kinds.size(), most_kinds_of_problems); ++i) {
    const std::size_t left = i + 1 == most_kinds_of_problems ? kinds.size() - i - 1 : 0;
    const std::string more = left > 0 ? formatted(" --report has {} more.", left) : "";
    append(page, wrapped(Line(title, Tone::title).add(": "), kinds[i].message + more, columns, Tone::warning));
  }
  return page;
}

Page problem_list(std::string_view title, const Run& run, const std::vector<Problem>& problems, int columns) {
  // Where nothing was traced, the advice is the answer.
  const bool is_untraced = run.profile && run.profile->processes.empty();
  if (is_large_job(run) && !is_untraced) return problems_in_brief(title, problems, columns);
  Grouping<std::string, std::string> messages_by_advice;
  for (const Problem& problem : is_large_job(run) ? in_brief(problems) : problems) {
    messages_by_advice[problem.advice].push_back(problem.message);
  }
  Page page;
  if (!messages_by_advice.empty()) page.emplace_back(title, Tone::title);
  for (const auto& [advice, messages] : messages_by_advice) {
    for (const std::string& message : messages) append(page, wrapped("  ", message, columns, Tone::warning));
    append(page, wrapped("  ", advice, columns, Tone::faint));
  }
  return page;
}

}  // namespace

std::string run_headline(const Run& run) {
  constexpr int longest_command = 160;
  const std::string duration = display(run.duration, Unit::seconds);
  if (run.command.empty()) return "Watched for " + duration;
  const std::string command = Line(join(run.command, " ")).cut_to(longest_command).text();
  if (!run.exit_code) return formatted("{}: still running after {}", command, duration);
  return formatted("{}: {}, exit code {}", command, duration, *run.exit_code);
}

Figures figures_of(const Recording& recording, const Reading<Interval>& working) {
  const Gpu& gpu = recording.gpu;
  const Interval span = working.value_or(recording.whole());
  const auto of_limit = [&](GpuKey limit) { return gpu[limit] ? " of " + *gpu.shown(limit) : ""; };
  const auto percent = [](const Integral& sum) { return display(*sum.mean(), Unit::percent); };
  Figures figures;
  const auto add = [&](const char* label, const Reading<Integral>& sum, const auto& words_for) {
    std::string text = value_or_reason(sum.map(words_for));
    if (sum && sum->coverage_of(span.seconds()) < whole_coverage) {
      text += formatted(" (in the {:.1f} s that were measured)", sum->seconds);
    }
    figures.emplace_back(label, text);
  };

  if (const auto fault = gpu.fault()) figures.emplace_back("State", fault->text() + " at the end");
  figures.emplace_back("Energy", value_or_reason(recording.energy.map(energy_words)));
  figures.emplace_back("Peak memory", value_or_reason(recording.peak_memory().map(
                                          [&](double bytes) { return size_text(bytes) + of_limit("memory.total"); })));
  if (working) {
    figures.emplace_back(
        "Working", formatted("from {:.1f} s to {:.1f} s; the figures below cover this span", span.start, span.end));
  }
  add("Power", recording.energy_in(span), [&](const Integral& energy) {
    return formatted("{} mean{}", display(*energy.mean(), Unit::watts), of_limit("enforced.power.limit"));
  });
  add("Utilisation", recording.integral(span, GpuKey("utilization.gpu")), percent);
  add("Activity", recording.integral(span, GpuKey("activity.sm")), [&](const Integral& sms) {
    std::string words = "SM " + percent(sms);
    if (span.mean("activity.tensor")) words += ", tensor " + percent(span.sums["activity.tensor"]);
    if (span.mean("activity.memory")) words += ", memory " + percent(span.sums["activity.memory"]);
    return words;
  });
  add("PCIe", recording.integral(span, GpuKey("pcie.rx")), [&](const Integral& in) {
    const Integral& out = span.sums["pcie.tx"];
    return formatted("{} in{}", with_prefix(in.value, "B"),
                     out.mean() ? formatted(", {} out", with_prefix(out.value, "B")) : "");
  });
  add("Throttled", recording.throttled(span, &Sums::throttled_by_power), [&](const Integral& by_power) {
    return formatted("{:.1f} s by power, {:.1f} s by heat", by_power.value, span.sums.throttled_by_heat.value);
  });
  return figures;
}

std::vector<FindingGroup> finding_groups(const Run& run) {
  Grouping<std::tuple<FindingId, std::string_view, std::string>, const Finding*> by_kind;
  const bool is_large = is_large_job(run);
  for (const Finding& finding : run.findings) {
    // Advice may hold a rank's own figures.
    by_kind[{finding.id, is_large ? std::string_view() : finding.advice, finding.place.short_name()}].push_back(
        &finding);
  }
  std::vector<FindingGroup> groups;
  for (const auto& [kind, findings] : by_kind) groups.push_back(group_of(findings, run, is_large));
  return groups;
}

std::vector<const RunGpu*> shown_gpus(const Run& run) {
  std::vector<const RunGpu*> shown;
  for (const RunGpu& gpu : run.gpus) {
    // The figures of the only GPU are of interest even where they are not the command's.
    if (!gpu.left_out || run.gpus.size() == 1) shown.push_back(&gpu);
  }
  return shown;
}

Page run_view(const Run& run, int columns) {
  Page page = wrapped({}, run_headline(run), columns, Tone::title);
  if (run.gpus.empty()) append(page, wrapped({}, "No GPU was measured.", columns, Tone::faint));
  if (run.profile) {
    append_paragraph(page, step_lines(run, columns));
    append_paragraph(page, findings_list(run, columns));
    append_paragraph(page, rank_lines(run, columns));
    append_paragraph(page, problem_list("Tracing", run, run.profile->problems, columns));
    append_paragraph(page, profile_tables(run, columns));
  }
  append_paragraph(page, gpu_figures(run, columns));
  append_paragraph(page, problem_list("Outages", run, outages_of(run), columns));
  if (run.profile) return page;
  append_paragraph(page, findings_list(run, columns));
  append_paragraph(page, rank_lines(run, columns));
  return page;
}

}  // namespace gpufacts
