#pragma once

#include "model/run.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

/// A class of kernels or a cause of idle time, with its largest parts.
struct ProfileGroup {
  struct Part {
    std::string name;
    std::string detail;  ///< A kernel's count, or the library call that a line was in.
    double share;
  };
  std::string_view label;
  double share = 0;
  std::string count{};
  std::vector<Part> parts{};
};

// Over all traced GPUs, the largest first. Parts below the least share are left out.
std::vector<ProfileGroup> kernel_groups(const Profile& profile, double least_share, std::size_t most_parts);
std::vector<ProfileGroup> idle_groups(const Profile& profile, double least_share, std::size_t most_parts);
std::string kernels_heading(const Profile& profile);
std::string idle_heading(const Profile& profile);

/// "126 ms and 71.2 J, the mean of 52 steps of 1082 kernels from 4.1 s to 10.7 s", or why there is none.
std::string step_text(const Profile& profile);

inline constexpr std::string_view regions_heading = "Regions that the program marked with a tracker";
/// The headings, and then a row for each name. The name comes last.
std::vector<std::vector<std::string>> region_rows(const Profile& profile);

/// The step, the kernels, the idle time and the regions, as far as they were traced.
Page profile_tables(const Profile& profile, int columns);

}  // namespace gpufacts
