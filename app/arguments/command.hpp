#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"

namespace gpufacts {

/// The one definition of a flag, from which parsing, help, the manual page and completions all follow.
struct Option {
  std::string_view name;
  std::string_view short_name;
  /// What it takes, such as FILE; empty for nothing. In brackets, a number that may be left out; with bars, choices.
  /// With dots, it takes more than one, and the later ones become operands.
  std::string_view value;
  std::string_view help;
  /// For a value that is a list with commas: what it can hold.
  std::vector<std::string_view> (*items)() = nullptr;
  /// It names a file that gpufacts writes.
  bool is_output = false;

  [[nodiscard]] bool value_is_optional() const { return value.starts_with('['); }
  [[nodiscard]] bool takes_a_file() const { return value.starts_with("FILE"); }
  [[nodiscard]] bool takes_many() const { return value.ends_with("..."); }
  [[nodiscard]] std::vector<std::string> choices() const;
};

constexpr Option output_option(std::string_view name, std::string_view short_name, std::string_view help) {
  return {.name = name, .short_name = short_name, .value = "FILE", .help = help, .is_output = true};
}

/// What the user typed, by each option's long name.
class Arguments {
 public:
  [[nodiscard]] bool has(const Option& option) const { return values.contains(option.name); }
  [[nodiscard]] std::optional<std::string> text(const Option& option) const;
  /// Nothing where the option or its optional value is absent. Throws if it is no number in that range.
  [[nodiscard]] std::optional<double> number(const Option& option, double least, double most) const;
  [[nodiscard]] std::optional<std::int64_t> integer(const Option& option, std::int64_t least, std::int64_t most) const;
  /// A past moment as people type it. Throws on one that is none.
  [[nodiscard]] std::optional<WallTime> time(const Option& option, WallTime now = wall_time()) const;
  /// Throws if both were given.
  void forbid_together(const Option& one, const Option& other) const;

  std::map<std::string_view, std::string> values;
  std::vector<std::string> operands;
};

struct Command {
  std::string_view name;  ///< Empty for the bare `gpufacts`.
  std::string_view summary;
  std::vector<Option> options;
  int (*run)(const Arguments&);
  std::string_view operands{};
  /// Its first operand starts a command line of its own.
  bool wraps_a_command = false;
  /// The heading that it is listed under.
  std::string_view job{};
  /// Whole command lines. The list of commands shows the first.
  std::vector<std::string_view> examples{};
};

/// The exit code of a command that ran, and found a fault or a difference.
inline constexpr int found_something = 1;

[[noreturn]] void refuse_arguments(const std::string& why);

/// The options that mean the same in several commands.
namespace option {
inline constexpr Option id{"--id", "-i", "LIST", "Only these GPUs: indices, UUIDs or their prefixes, bus ids, serials"};
inline constexpr Option json{"--json", "", "", "Print JSON"};
inline constexpr Option from{"--from", "", "FILE",
                             "Read a snapshot, a history, nvidia-smi's output or a bug report; - is standard input"};
inline constexpr Option at{"--at", "", "TIME",
                           "Choose a moment of a history or a log: 03:12, \"yesterday 18:00\", 2h (default: the last)"};
inline constexpr Option demo{"--demo", "", "", "Read the built-in recording of an H100"};
inline constexpr Option hosts{"--hosts", "", "LIST", "Read these machines through ssh: a,user@b,node[01-08]"};
inline constexpr Option timeout{"--timeout", "", "SECONDS", "How long to wait for the driver (default: 30)"};
inline constexpr Option no_wake{"--no-wake", "", "", "Leave a suspended GPU asleep"};
inline constexpr Option redact{"--redact", "", "", "Hide host names, users, command lines, paths, serials and UUIDs"};
inline constexpr Option force{"--force", "", "", "Load a GPU even if it is busy"};
inline constexpr Option report = output_option("--report", "", "Also write a self-contained HTML page");
inline constexpr Option help{"--help", "-h", "", "Show this help"};
inline constexpr Option version{"--version", "-V", "", "Show the version"};
}  // namespace option

}  // namespace gpufacts
