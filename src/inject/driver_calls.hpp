#pragma once

#include <vector>

#include "inject/call_log.hpp"
#include "inject/cupti.hpp"
#include "inject/gate.hpp"
#include "inject/labeller.hpp"

namespace gpufacts::inject {

/// Follows the program's calls into the driver, on the threads that make them. It takes each through the gate, and
/// passes those that matter on to the log and the labeller.
class DriverCalls {
 public:
  DriverCalls(const Library& cupti, Gate& gate, CallLog& log, Labeller& labeller)
      : cupti_(cupti), gate_(gate), log_(log), labeller_(labeller) {}

  /// Gives CUPTI's status. While we are subscribed, no other profiler can be.
  int subscribe();
  int start_following();
  void unsubscribe();

 private:
  enum class Effect : std::uint8_t { none, begins_capture, ends_capture, unloads_kernels };
  struct Role {
    const char* function = nullptr;
    CallKind kind = CallKind::other;
    /// Which parameter is the kernel or the graph.
    std::optional<std::uint8_t> handle{};
    Effect effect = Effect::none;
  };

  static Role role_of(const char* function);
  void on_entry(const Role& role);
  void on_exit(const Role& role, const cupti::Call& call);

  const Library& cupti_;
  Gate& gate_;
  CallLog& log_;
  Labeller& labeller_;
  void* subscriber_ = nullptr;
  std::vector<Role> roles_;  // by callback id
  /// While a graph is captured, launches run nothing.
  std::atomic<int> captures_{0};
};

}  // namespace gpufacts::inject
