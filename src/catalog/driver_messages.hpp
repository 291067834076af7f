#pragma once

#include <span>
#include <string_view>

#include "model/kernel_log.hpp"

// What the driver, or Linux about the driver, writes to the kernel's log on a failure that has no Xid.
namespace gpufacts::catalog {

enum class Effect {
  stops_a_gpu,          ///< That GPU did not start, though it may have since.
  stops_the_driver,     ///< The module did not load, though it may have since.
  may_stop_the_driver,  ///< The same, if the line is about NVIDIA's module. It names none.
  stops_a_program,      ///< It matters only where the driver does not work for the user either.
  needs_a_reset,
  is_a_warning,
};

struct DriverMessage {
  std::string_view words;
  Effect effect;
  std::string_view meaning;
  std::string_view advice;
  /// It follows the line that gives the cause, if one does.
  bool is_a_consequence = false;
};

/// The first that a line contains is its own.
std::span<const DriverMessage> driver_messages();
/// Null for an event of another kind.
const DriverMessage* message_of(const LogEvent& event);

}  // namespace gpufacts::catalog
