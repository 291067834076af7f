#include "report/profile_tables.hpp"

#include "analysis/findings/case.hpp"
#include "base/format.hpp"
#include "report/flame_graph.hpp"
#include "views/ranks.hpp"

namespace gpufacts {
namespace {

constexpr std::size_t most_parts = 6;
constexpr std::size_t most_rank_rows = 64;
constexpr std::size_t most_operators = 20;
constexpr std::size_t most_driver_calls = 10;
constexpr std::size_t most_drawn_regions = 12;

Html meter(double share) { return Html::element(formatted(R"(meter value="{:.3f}")", share)); }

Html shares_table(const GroupTable& table, std::string_view name_heading, std::string_view detail_heading) {
  std::vector<std::vector<Html>> rows;
  for (const ProfileGroup& group : table.groups) {
    rows.push_back({Html::element("b", percent_text(group.share)), meter(group.share), Html::element("b", group.label),
                    group.count});
    for (const ProfileGroup::Part& part : group.parts) {
      rows.push_back({percent_text(part.share), {}, Html::element(R"(div class="part")", part.name), part.detail});
    }
  }
  const Html title = Html::element("h2", table.title);
  if (rows.empty()) return title;
  return title + Html::element(R"(div class="shares")",
                               html_table({"Share", "", std::string(name_heading), std::string(detail_heading)}, rows));
}

Html plain_table(const TextTable& table) {
  if (table.rows.empty()) return {};
  std::vector<std::vector<Html>> rows;
  for (const std::vector<std::string>& row : table.rows) rows.emplace_back(row.begin(), row.end());
  return Html::element(R"(div class="figures")", html_table(table.headings, rows));
}

Html operator_section(const Profile& profile) {
  if (!profile.processes.front().has_operators()) return Html::element(R"(p class="faint")", no_operators);
  const OperatorTable table = operator_table(profile, most_operators);
  std::vector<std::vector<Html>> rows;
  for (const OperatorRow& row : table.rows) {
    rows.push_back({Html::element("b", percent_text(row.share)), row.time,
                    Html(row.full_name()) + faint(row.line) + faint(row.launch), row.rate, row.share_of_limit});
  }
  return Html::element("h2", table.title) +
         Html::element(R"(div class="operators")",
                       html_table({"Share", table.time_heading, "Operator or kernel", "Rate", "Of its limit"}, rows)) +
         Html::element(R"(p class="faint")", table.note);
}

}  // namespace

Html titled_table(const TextTable& table) {
  return table.rows.empty() ? Html() : Html::element("h2", table.title) + plain_table(table);
}

Html step_section(const Run& run) {
  if (run.profile->processes.empty()) return {};
  const StepText step = step_text(run);
  return Html::element(R"(div class="answer")", Html::element("b", "Step:") + step.answer) + faint(step.details);
}

Html rank_section(const Run& run) { return titled_table(rank_table(run, most_rank_rows)); }

Html time_sections(const Run& run) {
  const Profile& profile = *run.profile;
  if (profile.processes.empty()) return {};
  return operator_section(profile) + flame_graph("GPU time by Python stack", profile, &StackUse::gpu_seconds) +
         shares_table(kernel_groups(run, most_parts), "Kernel", "Count") +
         shares_table(idle_groups(run, most_parts), "Line", "Inside") +
         flame_graph("Idle time by Python stack", profile, &StackUse::idle_seconds) +
         titled_table(driver_call_table(profile, most_driver_calls));
}

Html steps_section(const Profile& profile, const TimeAxis& axis) {
  constexpr double least_top_milliseconds = 0.1;
  if (profile.processes.empty()) return {};
  const TracedProcess& process = profile.processes.front();
  Series steps{.name = "steps"};
  for (const StepBin& bin : process.steps)
    steps.levels.push_back({.span = bin.span, .value = 1e3 * bin.mean_seconds()});
  Series means{.name = "mean of the phase"};
  Marks phases{.name = "", .spans = {}, .is_striped = true};
  for (const Phase& phase : process.phases) {
    if (phase.step) means.levels.push_back({.span = phase.span, .value = 1e3 * phase.step->seconds});
    phases.spans.push_back(phase.span);
  }
  if (steps.levels.empty() && process.phases.empty()) return {};
  const std::string whose = profile.processes.size() > 1 ? " of " + process_name(process) : "";
  return Html::element("h2", formatted("The steps{} over the run", whose)) +
         line_chart("Step, ms", axis, least_top_milliseconds, {steps, means}) +
         (process.phases.empty() ? Html() : mark_chart("Phases", axis, {phases})) + plain_table(phase_table(profile));
}

Html regions_section(const Profile& profile, const TimeAxis& axis) {
  std::vector<Marks> marks;
  for (const RegionUse& use : profile.regions) {
    if (marks.size() == most_drawn_regions || use.newest.empty()) continue;
    const std::string part = use.count > use.newest.size() ? formatted(" (the last {})", use.newest.size()) : "";
    marks.push_back({.name = use.name + part, .spans = {use.newest.begin(), use.newest.end()}, .is_striped = true});
  }
  return titled_table(region_table(profile)) + mark_chart("Regions", axis, marks);
}

}  // namespace gpufacts
