#pragma once

#include "model/run.hpp"

// What the terminal and the report both say of a profile. Where a job has several processes, phases, operators and
// driver calls are those of the first, whose kernels took longest.
namespace gpufacts {

struct StepText {
  /// "108 ms and 63.0 J. It does 13.0 TFLOP, which is 12% of this GPU's BF16 peak.", or why there is no step.
  std::string answer;
  /// What it was measured over, and why any figure is missing.
  std::string details{};
};
StepText step_text(const Run& run);

/// "PID 71 on GPU 2 (rank 2)"
std::string process_name(const TracedProcess& process);

/// Its last column is the one that may be cut.
struct TextTable {
  std::string title;
  std::string alignments;
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> rows{};
};
TextTable phase_table(const Profile& profile);
TextTable driver_call_table(const Profile& profile, std::size_t most_rows);
TextTable region_table(const Profile& profile);

struct OperatorRow {
  double share;
  std::string time;  ///< In each step, or else in all.
  std::string name;
  std::string sizes{};  ///< With its type, and whether it is a backward one.
  /// "120 of 989 TFLOP/s", or for a kernel the time of one call.
  std::string rate{};
  std::string share_of_limit{};  ///< "12% by arithmetic"
  /// Or why it has none.
  std::string line{};
  std::string launch{};  ///< Of a kernel without an operator.

  [[nodiscard]] std::string full_name() const { return sizes.empty() ? name : name + " " + sizes; }
};
struct OperatorTable {
  std::string title;
  std::string time_heading;
  std::vector<OperatorRow> rows{};
  /// How much of the kernels' time has a line, and why the rest has none.
  std::string note{};
};
/// The first process must have operators.
OperatorTable operator_table(const Profile& profile, std::size_t most_rows);
inline constexpr std::string_view no_operators = "Operators, their lines and driver calls: not in this file.";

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
struct GroupTable {
  std::string title;
  /// Over all traced GPUs, the largest first.
  std::vector<ProfileGroup> groups{};
};
GroupTable kernel_groups(const Run& run, std::size_t most_parts);
GroupTable idle_groups(const Run& run, std::size_t most_parts);

}  // namespace gpufacts
