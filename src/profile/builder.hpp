#pragma once

#include <memory>

#include "model/run.hpp"
#include "profile/process_trace.hpp"

namespace gpufacts::profile {

struct Options {
  bool is_full = false;
  bool keeps_events = false;
  std::string host{};
};

/// Turns the records of a command's tracers into a Profile, in bounded memory. It reads no clock and no file itself.
class Builder {
 public:
  /// The run's start is in steady seconds.
  Builder(double start, const Options& options, python::Sources sources);

  /// Takes any number that tells the connected processes apart. Gives the mode for that one, if it is to change.
  std::optional<protocol::Mode> add_line(std::uint64_t process, std::string_view line);
  void end_process(std::uint64_t process);
  /// What a GPU's own readings say, as they come.
  void add_readings(const Gpu& gpu, const Interval& interval);

  [[nodiscard]] bool has_seen_a_process() const { return has_seen_a_process_; }
  /// Gives the run its profile. The GPUs' working spans then leave out the warm-up.
  /// In steady seconds, of any process that still runs; 0 before the first.
  [[nodiscard]] double last_launch() const;
  void finish(Run& run) &&;

 private:
  void forget_a_process();

  std::string host_;
  JobState job_;
  std::map<std::uint64_t, std::unique_ptr<ProcessTrace>> running_;
  /// Those that ran kernels. Where they are too many, the shortest are forgotten, but each rank keeps one.
  std::vector<std::unique_ptr<ProcessTrace>> ended_;
  std::size_t forgotten_ = 0;
  bool has_seen_a_process_ = false;
};

}  // namespace gpufacts::profile
