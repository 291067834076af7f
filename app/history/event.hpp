#pragma once

#include "analysis/health/check.hpp"
#include "formats/json_object.hpp"
#include "history/moment.hpp"

namespace gpufacts::history {

namespace event_id {
inline constexpr std::string_view xid = "xid";
inline constexpr std::string_view gpu_lost = "gpu_lost";
inline constexpr std::string_view gpu_back = "gpu_back";
inline constexpr std::string_view check = "check";
inline constexpr std::string_view throttling = "throttling";
inline constexpr std::string_view memory_full = "memory_full";
inline constexpr std::string_view process_start = "process_start";
inline constexpr std::string_view process_end = "process_end";
inline constexpr std::string_view idle_holder = "idle_holder";
inline constexpr std::string_view job_stuck = "job_stuck";
inline constexpr std::string_view not_recorded = "not_recorded";
inline constexpr std::string_view dropped = "dropped";
}  // namespace event_id

/// The subject of the `not_recorded` event that says so.
inline constexpr std::string_view unread_allocations = "allocations";

enum class Severity { info, warn, fail };
inline constexpr std::array<std::string_view, 3> severity_names{"info", "warn", "fail"};
inline std::string severity_name(Severity severity) {
  return std::string(severity_names.at(static_cast<std::size_t>(severity)));
}
/// A name that is none gives `info`.
Severity severity_named(std::string_view name);
Severity severity_of(health::Verdict verdict);

/// Something that happened. One that lasts is told again as it goes on, and then replaces its earlier version.
struct Event {
  WallTime time{};
  std::string id{};
  /// What it is about, such as a PID, an Xid's code or a check's id. It tells events of one time, id and GPU apart.
  std::string subject{};
  std::optional<std::int64_t> gpu{};
  std::string uuid{};
  Severity severity = Severity::info;
  std::string message{};
  std::string advice{};
  std::optional<double> seconds{};
  std::optional<std::int64_t> pid{};
  std::string user{};
  std::string command{};
  /// The message without anything that names a person, a command or a job. It is what --redact shows.
  std::string summary{};
  /// Of a check: what its rule found. Of an Xid, a loss or a return: the id of the boot.
  std::string evidence{};
  /// How often an Xid came, or how much was dropped.
  std::optional<std::int64_t> count{};
  /// The Slurm job of its process.
  std::string job{};
  /// It is not stored, since a history is of one host.
  std::string host{};

  using Key = std::tuple<WallTime, std::string, std::optional<std::int64_t>, std::string>;

  static Event on(const Gpu& gpu, WallTime time, std::string_view id, std::string subject = {});
  void set_process(const Process& process);
  /// For a text that names nobody.
  void set_message(const std::string& text);
  /// Makes it an event of that process: "1251 (python train.py) of ada started".
  void set_message(const Process& process, std::string_view predicate);
  /// What all its versions share.
  [[nodiscard]] Key key() const { return {time, id, gpu, subject}; }
  [[nodiscard]] bool is_version_of(const Event& other) const { return key() == other.key(); }
  bool operator==(const Event&) const = default;
};

/// "1251 (python train.py) of ada"
std::string process_title(const Process& process);
/// "Check xid fails"
std::string check_summary(std::string_view check, Severity severity);
JsonObject& add_event(JsonObject& object, const Event& event);

}  // namespace gpufacts::history
