#pragma once

#include "arguments/command.hpp"
#include "history/event_list.hpp"
#include "history/reader.hpp"

// The options by which `history` and `usage` choose their histories and a period.
namespace gpufacts {

namespace option {
inline constexpr Option history{"--from", "", "FILE...",
                                "Histories written by `gpufacts serve --history` (default: the systemd unit's)"};
inline constexpr Option period_start{"--since", "", "TIME", "From this time on: 03:12, yesterday, 2h ago, 7d"};
inline constexpr Option period_end{"--until", "", "TIME", "Up to this time"};
inline constexpr Option history_timeout{"--timeout", "", "SECONDS", "How long to wait for hosts (default: 30)"};
}  // namespace option

struct TypedPeriod {
  std::optional<history::Second> start;
  std::optional<history::Second> end;
  history::Second now;
};
TypedPeriod typed_period(const Arguments& arguments);

struct HistoryFile {
  std::string path;
  /// The same for all files of one machine, and for no other.
  std::string host;
  history::Period whole_extent;
  /// Where it overlaps an earlier file of that machine: what that file has recorded.
  std::vector<history::Period> counted_elsewhere{};
};
/// Each machine's with the oldest first, and without any that another has whole. Throws on one that cannot be read.
std::vector<HistoryFile> history_files(const Arguments& arguments);

/// The ids of --id among a file's GPUs. An error names the file if there are several.
history::ChosenGpus chosen_gpus(history::Reader& reader, const Arguments& arguments);

using history::UnreadHost;
/// Runs this command on the hosts with the same history, period and GPUs, and hands each one's JSON over. A host for
/// which that throws is unread too. Tells of those, and throws if no host is left.
std::vector<UnreadHost> ask_for_histories(const Arguments& arguments, std::vector<std::string> words,
                                          const std::function<void(const Json&, const std::string& host)>& take);
/// Adds "errors" where there are hosts.
Json with_errors(JsonObject document, const std::vector<UnreadHost>& unread, const Arguments& arguments);

}  // namespace gpufacts
