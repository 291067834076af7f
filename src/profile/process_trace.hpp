#pragma once

#include <variant>

#include "base/time.hpp"
#include "profile/gpu_timeline.hpp"
#include "profile/recent_calls.hpp"
#include "profile/regions.hpp"
#include "profile/windows.hpp"

namespace gpufacts::profile {

/// What the traces of a job's processes share.
struct JobState {
  double start;  ///< Of the run, in steady seconds.
  bool is_full;
  bool keeps_events;
  python::Sources sources;
  /// By the GPU's UUID.
  std::map<std::string, BusyReadings> readings{};
  Regions regions{};
  std::uint64_t dropped = 0;
  std::map<protocol::Trouble, std::string> troubles{};
  /// How many processes the memory is divided among.
  std::size_t memory_share = 1;
};

/// Takes in the records of one traced process. They come out of order, so each waits until all before it have come.
class ProcessTrace {
 public:
  /// A kernel's `stack` holds its call's context until the end, when that has its labels.
  struct Device {
    std::string uuid;
    GpuTimeline timeline;
    std::deque<TracedKernel> kernels{};
  };

  explicit ProcessTrace(JobState& job)
      : job_(job), definitions_(job.sources), calls_(definitions_), windows_(!job.is_full) {}
  ProcessTrace(const ProcessTrace&) = delete;
  ProcessTrace& operator=(const ProcessTrace&) = delete;

  /// It ignores a record that makes no sense.
  void add(const TracerRecord& record);
  /// For a process that has ended.
  void finish();
  void settle_untraced();

  [[nodiscard]] protocol::Mode wanted_mode() const { return windows_.mode(); }
  /// With only what the process has said of itself, and the events that belong to no GPU.
  [[nodiscard]] const TracedProcess& identity() const { return identity_; }
  [[nodiscard]] const Definitions& definitions() const { return definitions_; }
  [[nodiscard]] const RecentCalls& calls() const { return calls_; }
  /// By CUDA's number.
  [[nodiscard]] const std::map<std::uint32_t, Device>& devices() const { return devices_; }
  /// When calls were labelled, which slows a host-bound program.
  [[nodiscard]] const std::vector<TimeSpan>& labelled() const { return labelled_; }
  /// From its first launch to the end of its last.
  [[nodiscard]] const std::optional<TimeSpan>& active() const { return active_; }

 private:
  struct WorkEvent {
    GpuWork work;
    ContextId context;
  };
  struct StateEvent {
    HostState state;
    double until;
  };
  struct SampleEvent {
    StackId stack;
    std::optional<double> cpu_seconds;
    bool is_of_another_thread;
  };
  struct SwitchEvent {
    bool is_timing;
  };
  struct Event {
    double time;
    std::variant<WorkEvent, StateEvent, SampleEvent, SwitchEvent> what;
  };

  [[nodiscard]] TimeSpan span_in(const TracerRecord& record) const;
  void read_calls(const TracerRecord& record);
  void read_work(const TracerRecord& record);
  void read_sample(const TracerRecord& record);
  void read_span_with_a_name(const TracerRecord& record);
  void read_mode(const TracerRecord& record);
  void read_progress(const TracerRecord& record);
  void note_activity(const TimeSpan& span);
  void add_samples_without_python(double until);

  void advance(double time);
  void apply(double time, const WorkEvent& event);
  void apply(double time, const StateEvent& event);
  void apply(double time, const SampleEvent& event);
  void apply(double time, const SwitchEvent& event);
  template <class T>
  void keep(std::deque<T>& events, T event, std::size_t limit);

  JobState& job_;
  TracedProcess identity_;
  Definitions definitions_;
  RecentCalls calls_;
  Windows windows_;
  std::map<std::uint32_t, std::string> uuids_;
  std::map<std::uint32_t, Device> devices_;
  std::vector<TimeSpan> labelled_;
  std::optional<TimeSpan> active_;
  Regions::Overlaps region_overlaps_;

  // By the newest records.
  protocol::Mode mode_ = protocol::Mode::counting;
  double timing_ended_at_ = never;
  std::optional<double> told_until_;
  double calls_in_tick_ = 0;
  bool has_dropped_ = false;
  bool has_python_ = false;
  std::map<std::int64_t, double> last_launches_;  // by thread

  std::vector<Event> waiting_;
  // At the event that was applied last.
  double complete_until_ = 0;
  bool was_timing_ = false;
  double last_launch_ = -never;
  StateEvent hold_{.state = HostState::silent, .until = 0};
  std::optional<double> last_sample_;
};

}  // namespace gpufacts::profile
