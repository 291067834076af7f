#pragma once

#include "history/moment.hpp"
#include "history/series.hpp"

namespace gpufacts::history {

/// The key under which a GPU's reasons tell why it has no list of processes.
inline constexpr std::string_view processes_key = "processes";

/// Stores the columns of the host, the GPUs and their processes.
class SampleWriter {
 public:
  SampleWriter();

  void add(Database& database, const Moment& moment);
  /// Brings up to date the minutes of the moments that were added since the last call.
  void roll_up(Database& database);

 private:
  /// Each missing reading's name and reason.
  using Gaps = std::vector<std::pair<std::string_view, std::string>>;
  /// By all that is stored of a process. The driver may list several that look the same.
  using ProcessIds = std::multimap<Cells, std::int64_t>;

  std::int64_t id_of(Database& database, const Gaps& gaps);
  void add_row(Database& database, const Series& series, Cells keys, const Record& record, Gaps gaps = {});
  std::int64_t id_of(Database& database, const Process& process, Cells place, WallTime time);
  void add_gpu(Database& database, const Gpu& part, const Cells& place, WallTime time);

  std::map<std::string_view, std::string> insertions_;  // by the series' name
  std::vector<std::string> roll_ups_;
  std::map<Gaps, std::int64_t> reason_ids_;
  ProcessIds processes_before_;
  ProcessIds processes_;
  std::vector<Second> open_minutes_;
};

}  // namespace gpufacts::history
