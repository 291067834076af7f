#pragma once

#include <string>
#include <string_view>
#include <vector>

// What `sh` runs on a host. Marks on lines of their own divide its output, and what stands before the first is ignored.
namespace gpufacts::hosts {

namespace mark {
inline constexpr std::string_view begin = "@gpufacts begin";
inline constexpr std::string_view json = "@gpufacts json";
/// From here on, each line is a document.
inline constexpr std::string_view json_lines = "@gpufacts json lines";
inline constexpr std::string_view xml = "@gpufacts xml";
/// nvidia-smi's exit status, and its standard error.
inline constexpr std::string_view smi_ending = "@gpufacts exit status";
/// What `ps` says of the processes in that XML.
inline constexpr std::string_view processes = "@gpufacts processes";
inline constexpr std::string_view end = "@gpufacts end";
}  // namespace mark

/// Runs gpufacts with these arguments, or else nvidia-smi for at most that long.
std::string script_for(const std::vector<std::string>& arguments, double timeout_seconds);
/// The same again and again, for `top`.
std::string watching_script(double interval_seconds, double timeout_seconds);

}  // namespace gpufacts::hosts
