#include "views/profile.hpp"

#include "analysis/case.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "terminal/table.hpp"

namespace gpufacts {
namespace {

constexpr double least_shown_share = 0.02;
constexpr std::size_t most_shown_parts = 3;
/// A class or a cause below this would read 0.0%.
constexpr double least_group_share = 0.001;

void sort_and_trim(std::vector<ProfileGroup>& groups, double least_share, std::size_t most_parts) {
  std::erase_if(groups, [](const ProfileGroup& group) { return group.share < least_group_share; });
  std::ranges::stable_sort(groups, std::greater(), &ProfileGroup::share);
  for (ProfileGroup& group : groups) {
    std::erase_if(group.parts, [&](const ProfileGroup::Part& part) { return part.share < least_share; });
    std::ranges::stable_sort(group.parts, std::greater(), &ProfileGroup::Part::share);
    group.parts.resize(std::min(group.parts.size(), most_parts));
  }
}

double mean_idle_share(const Profile& profile) {
  double sum = 0;
  for (const GpuProfile& gpu : profile.gpus) sum += gpu.idle_share();
  return sum / static_cast<double>(profile.gpus.size());
}

std::string of_gpus(const Profile& profile) {
  return profile.gpus.size() > 1 ? formatted(", on average over {} GPUs", profile.gpus.size()) : "";
}

Page kernel_table(const Profile& profile, int columns) {
  Table table("rrl");
  table.add_headings({"Share", "Count", "Kernel"});
  for (const ProfileGroup& group : kernel_groups(profile, least_shown_share, most_shown_parts)) {
    table.add_row({{percent_text(group.share), Tone::accent}, group.count, {group.label, Tone::label}});
    for (const ProfileGroup::Part& part : group.parts) {
      table.add_row({{percent_text(part.share), Tone::faint}, {part.detail, Tone::faint}, "  " + part.name});
    }
  }
  return table.lines_within(columns, 2);
}

Page idle_table(const Profile& profile, int columns) {
  constexpr int share_columns = 5;
  Page page;
  for (const ProfileGroup& group : idle_groups(profile, least_shown_share, most_shown_parts)) {
    page.push_back(Line(percent_text(group.share), Tone::accent)
                       .right_aligned(share_columns)
                       .add("  ")
                       .add(group.label, Tone::label));
    for (const ProfileGroup::Part& part : group.parts) {
      Line line = Line(percent_text(part.share), Tone::faint).right_aligned(share_columns).add("    ");
      const int indent = line.width();
      line.add(part.name);
      const Line inside(part.detail.empty() ? "" : "in " + part.detail, Tone::faint);
      const bool fits = line.width() + 1 + inside.width() <= columns;
      if (fits && !part.detail.empty()) line.add(" ").append(inside);
      page.push_back(line.cut_to(columns));
      if (!fits && !part.detail.empty()) page.push_back(inside.indented(indent).cut_to(columns));
    }
  }
  return page;
}

Page region_table(const Profile& profile, int columns) {
  const auto rows = region_rows(profile);
  Table table("rrrll");
  table.add_headings(rows.front());
  for (std::size_t i = 1; i < rows.size(); ++i) table.add_row({rows[i].begin(), rows[i].end()});
  return table.lines_within(columns, rows.front().size() - 1);
}

}  // namespace

std::vector<ProfileGroup> kernel_groups(const Profile& profile, double least_share, std::size_t most_parts) {
  std::map<KernelClass, std::map<std::string, KernelUse>> by_class;
  for (const GpuProfile& gpu : profile.gpus) {
    for (const KernelUse& use : gpu.kernels) {
      KernelUse& sum = by_class[use.kind.kernel_class][use.kind.name];
      sum.count += use.count;
      sum.share += use.share / static_cast<double>(profile.gpus.size());
    }
  }
  std::vector<ProfileGroup> groups;
  for (const auto& [kernel_class, kernels] : by_class) {
    ProfileGroup& group = groups.emplace_back(ProfileGroup{.label = label_of(kernel_class)});
    std::uint64_t count = 0;
    for (const auto& [name, sum] : kernels) {
      group.parts.push_back({.name = name, .detail = std::to_string(sum.count), .share = sum.share});
      group.share += sum.share;
      count += sum.count;
    }
    group.count = std::to_string(count);
  }
  sort_and_trim(groups, least_share, most_parts);
  return groups;
}

std::vector<ProfileGroup> idle_groups(const Profile& profile, double least_share, std::size_t most_parts) {
  std::map<IdleCause, std::map<std::string, ProfileGroup::Part>> by_cause;
  for (const GpuProfile& gpu : profile.gpus) {
    for (const IdleUse& use : gpu.idle) {
      const std::string name = place_text(use.place);
      const ProfileGroup::Part empty{.name = name, .detail = use.place.inside, .share = 0};
      by_cause[use.cause].try_emplace(name, empty).first->second.share +=
          use.share / static_cast<double>(profile.gpus.size());
    }
  }
  std::vector<ProfileGroup> groups;
  for (const auto& [cause, lines] : by_cause) {
    ProfileGroup& group = groups.emplace_back(ProfileGroup{.label = label_of(cause)});
    for (auto [name, part] : lines) {
      group.share += part.share;
      if (name.empty()) part.name = std::exchange(part.detail, "");
      if (!part.name.empty()) group.parts.push_back(part);
    }
  }
  sort_and_trim(groups, least_share, most_parts);
  return groups;
}

std::string kernels_heading(const Profile& profile) {
  return formatted("Where the GPU's time went, in the {} that were traced{}",
                   display(profile.traced_seconds(), Unit::seconds), of_gpus(profile));
}

std::string idle_heading(const Profile& profile) {
  return formatted("The GPU was idle for {} of the working span{}", percent_text(mean_idle_share(profile)),
                   of_gpus(profile));
}

std::string step_text(const Profile& profile) {
  if (!profile.step) return "none found: " + profile.step.missing().detail;
  const Step& step = *profile.step;
  const std::string energy = step.energy ? " and " + display(*step.energy, Unit::joules) : "";
  const std::string no_energy = step.energy ? "" : formatted("; energy: {}", step.energy.missing().text());
  return formatted("{}{}, the mean of {} with {} each, from {:.1f} s to {:.1f} s{}{}",
                   display(step.seconds, Unit::seconds), energy, counted(static_cast<std::size_t>(step.count), "step"),
                   counted(static_cast<std::size_t>(step.kernels), "kernel"), step.span.start, step.span.end, no_energy,
                   step.is_micro_batch ? ". The optimiser runs less often, so these are likely micro-batches." : "");
}

std::vector<std::vector<std::string>> region_rows(const Profile& profile) {
  std::vector<std::vector<std::string>> rows{{"Median", "Count", "Total", "Timing", "Region"}};
  for (const RegionUse& use : profile.regions) {
    rows.push_back({display(use.median_seconds(), Unit::seconds), std::to_string(use.count),
                    display(use.seconds, Unit::seconds), use.is_timed_on_gpu ? "gpu" : "host", use.name});
  }
  return rows;
}

Page profile_tables(const Profile& profile, int columns) {
  Page page;
  if (!profile.gpus.empty()) {
    page = wrapped(Line("Step: ", Tone::title), step_text(profile), columns);
    append_paragraph(page, wrapped({}, kernels_heading(profile), columns, Tone::title));
    append(page, kernel_table(profile, columns));
    append_paragraph(page, wrapped({}, idle_heading(profile), columns, Tone::title));
    append(page, idle_table(profile, columns));
  }
  if (!profile.regions.empty()) {
    append_paragraph(page, wrapped({}, regions_heading, columns, Tone::title));
    append(page, region_table(profile, columns));
  }
  return page;
}

}  // namespace gpufacts
