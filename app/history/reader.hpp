#pragma once

#include "history/event.hpp"
#include "history/sample_reader.hpp"
#include "history/usage_report.hpp"
#include "model/selection.hpp"

namespace gpufacts::history {

/// The machine at a recorded second.
struct Recalled {
  Snapshot snapshot;
  /// Its single seconds are gone, so the readings are the means of its minute.
  bool is_minute;
};

/// Tells whether what was stored under an index and a UUID is of a GPU that the user chose.
class ChosenGpus {
 public:
  /// All of them.
  ChosenGpus() = default;
  explicit ChosenGpus(std::vector<GpuId> gpus) : gpus_(std::move(gpus)) {}

  [[nodiscard]] bool has(std::int64_t index, const std::string& uuid) const;
  /// What happened to the whole machine concerns each GPU.
  [[nodiscard]] bool is_concerned_by(const Event& event) const { return !event.gpu || has(*event.gpu, event.uuid); }

 private:
  std::optional<std::vector<GpuId>> gpus_;
};

/// A history as it was when this was made. The file's log cannot shrink while one exists, so none is kept for long.
class Reader {
 public:
  /// Throws a bad_input Error for a file that is no history, or that holds nothing yet.
  explicit Reader(const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Its last.
  std::optional<std::string> host_name();
  /// Of every GPU that it has ever held.
  std::vector<std::string> uuids();
  [[nodiscard]] Period extent() const { return extent_; }
  /// With what a clock that was ahead has dated later than that.
  Period whole_extent();
  [[nodiscard]] Database& database() { return database_; }

  /// By default the last second. For one that was not recorded, it throws a bad_input Error that tells the nearest.
  Second recorded_second(std::optional<WallTime> time);
  Recalled at(Second recorded);
  /// Throws on an id that names no GPU of any time.
  ChosenGpus chosen_by(const Selection& selection);
  /// With an owner's user or job: its own events, and those of a GPU or of the machine while it had a GPU there.
  std::vector<Event> events(Period period, const ChosenGpus& gpus, const Owner& owner = {});
  UsageReport usage(Period period, const ChosenGpus& gpus, UsageKey by, const std::string& host = {},
                    const std::vector<Period>& left_out = {});

 private:
  std::string path_;
  Database database_;
  Period extent_;
};

}  // namespace gpufacts::history
