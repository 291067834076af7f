#pragma once

#include <list>

#include "model/run.hpp"
#include "profile/process_trace.hpp"

namespace gpufacts::profile {

struct Options {
  bool is_full = false;
  bool keeps_events = false;
};

/// Turns the lines of a command's tracers into a Profile, in bounded memory. It reads no clock and no file itself.
class Builder {
 public:
  /// The run's start is in steady seconds.
  Builder(double start, Options options, SourceReader read_source);

  /// Takes any number that tells the connected processes apart. Gives the command for that one, if it needs one.
  std::optional<protocol::Command> add_line(std::uint64_t process, std::string_view line);
  void end_process(std::uint64_t process);
  /// What a GPU's own readings say, as they come.
  void add_readings(const Gpu& gpu, const Stretch& stretch);

  /// Gives the run its profile. The GPUs' working spans then leave out the warm-up.
  void finish(Run& run) &&;

 private:
  void limit_memory();

  Options options_;
  Accounts accounts_;
  std::map<std::uint64_t, ProcessTrace> processes_;
  std::list<ProcessTrace> just_ended_;  // until the readings have caught up with them
  std::size_t process_count_ = 0;
  std::size_t lines_since_check_ = 0;
  std::optional<CountedSteps> steps_;
};

}  // namespace gpufacts::profile
