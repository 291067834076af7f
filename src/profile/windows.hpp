#pragma once

#include "model/tracer_protocol.hpp"
#include "profile/call_sites.hpp"

namespace gpufacts::profile {

/// Decides how closely one process is traced. It labels calls until those that keep coming are known, then times them
/// for a while undisturbed, and then only counts them. A window opens again when unknown calls come, when the pace or
/// the GPU's readings change, and after pauses that grow.
class Windows {
 public:
  /// What happened since the last tick.
  struct Tick {
    double time;
    double calls;
    CallSites::Outlook outlook;
    /// How long the GPU has been timed in all.
    double timed_seconds;
    /// The share of the time in which its readings last showed kernels.
    std::optional<double> busy;
    bool is_pytorch = false;
  };

  explicit Windows(bool has_pauses) : has_pauses_(has_pauses) {}

  void advance(const Tick& tick);
  [[nodiscard]] protocol::Mode mode() const { return mode_; }

 private:
  /// Sums over some ticks.
  struct Pattern {
    double seconds = 0;
    double calls = 0;
    double busy_seconds = 0;
  };

  void switch_to(protocol::Mode mode, const Tick& tick);
  [[nodiscard]] bool has_timed_enough(const Tick& tick) const;
  /// Ends the pattern if it is long enough, and gives whether it is unlike all before.
  bool has_new_pattern();

  bool has_pauses_;
  protocol::Mode mode_ = protocol::Mode::labelling;
  std::optional<double> now_;
  /// In seconds by which the program may yet be slowed.
  double budget_ = 1;
  double last_call_ = 0;
  double all_calls_ = 0;

  // Since the last switch.
  double switched_at_ = 0;
  double timed_before_ = 0;
  double calls_ = 0;
  double working_seconds_ = 0;

  double pause_seconds_ = 0;
  double pattern_seconds_ = 1;
  Pattern pattern_;
  std::vector<Pattern> known_patterns_;
};

}  // namespace gpufacts::profile
