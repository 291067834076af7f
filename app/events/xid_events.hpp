#pragma once

#include "history/event.hpp"
#include "model/kernel_log.hpp"
#include "model/sample.hpp"

namespace gpufacts::events {

/// Joins the two sources of one GPU's Xids. The driver's event comes at once but names no process. The kernel's line
/// names one, but is read later, and only where we may.
class XidEvents {
 public:
  /// The lines are those that are new since the call before, of any GPU. The function gives the GPU's processes.
  void see(const history::Moment& moment, const LiveGpu& live, const std::vector<LogEvent>& new_lines,
           const std::function<std::vector<Process>()>& processes, std::vector<history::Event>& events);

 private:
  struct Reported {
    history::Event event;
    int code;
    double clock;
    std::vector<Process> processes;
    std::uint64_t times_from_the_driver = 0;
    std::uint64_t lines = 0;
    std::optional<LogEvent> line{};

    [[nodiscard]] history::Event described() const;
  };

  XidCounts counts_;
  std::vector<Reported> recent_;
};

/// Gives each line of this machine's log once, from the first call on.
class NewLogLines {
 public:
  std::vector<LogEvent> in(const Reading<KernelLog>& log);

 private:
  std::optional<double> newest_stamp_;
};

}  // namespace gpufacts::events
