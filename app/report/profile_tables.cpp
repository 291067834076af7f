#include "report/profile_tables.hpp"

#include "analysis/case.hpp"
#include "base/format.hpp"
#include "views/profile.hpp"

namespace gpufacts {
namespace {

constexpr double least_listed_share = 0.02;
constexpr std::size_t most_listed_parts = 6;
constexpr std::size_t most_drawn_regions = 12;

Html shares_table(const std::vector<ProfileGroup>& groups, std::string_view name_heading,
                  std::string_view detail_heading) {
  const auto meter = [](double share) { return Html::element(formatted(R"(meter value="{:.3f}")", share)); };
  std::vector<std::vector<Html>> rows;
  for (const ProfileGroup& group : groups) {
    rows.push_back({Html::element("b", percent_text(group.share)), meter(group.share), Html::element("b", group.label),
                    group.count});
    for (const ProfileGroup::Part& part : group.parts) {
      rows.push_back({percent_text(part.share), {}, Html::element(R"(div class="part")", part.name), part.detail});
    }
  }
  return Html::element(R"(div class="shares")",
                       html_table({"Share", "", std::string(name_heading), std::string(detail_heading)}, rows));
}

}  // namespace

Html profile_section(const Profile& profile) {
  if (profile.gpus.empty()) return {};
  Html section = Html::element("p", Html::element("b", "Step:") + step_text(profile));
  section += Html::element("h2", kernels_heading(profile));
  section += shares_table(kernel_groups(profile, least_listed_share, most_listed_parts), "Kernel", "Count");
  section += Html::element("h2", idle_heading(profile));
  const std::vector<ProfileGroup> idle = idle_groups(profile, least_listed_share, most_listed_parts);
  return idle.empty() ? section : section + shares_table(idle, "Line", "Inside");
}

Html regions_section(const Profile& profile, const TimeAxis& axis) {
  if (profile.regions.empty()) return {};
  const auto texts = region_rows(profile);
  std::vector<std::vector<Html>> rows;
  for (std::size_t i = 1; i < texts.size(); ++i) rows.emplace_back(texts[i].begin(), texts[i].end());
  std::vector<Marks> marks;
  for (const RegionUse& use : profile.regions) {
    if (marks.size() == most_drawn_regions) break;
    const std::string part = use.count > use.newest.size() ? formatted(" (the last {})", use.newest.size()) : "";
    marks.push_back({.name = use.name + part, .spans = {use.newest.begin(), use.newest.end()}, .is_striped = true});
  }
  return Html::element("h2", regions_heading) + html_table(texts.front(), rows) + mark_chart("Regions", axis, marks);
}

}  // namespace gpufacts
