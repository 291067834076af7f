#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace gpufacts::profile {

/// Of a kernel or a graph, in the order in which the host made them.
struct Launch {
  static constexpr float untimed = -1;

  double time;
  /// Until the GPU began it.
  float queue_seconds;
  /// That it usually runs for.
  float seconds;
  std::uint16_t symbol;
  bool is_optimizer;
  /// The number of the line of Python that makes it, or 0.
  std::int32_t line = 0;
};

/// How one symbol repeats among the launches.
struct Period {
  std::uint32_t anchor = 0;
  bool is_optimizer = false;
  std::size_t launches = 0;  ///< In each repeat.
  /// The anchor may come many times in a repeat. The one that follows an absence of this many launches starts it.
  std::size_t least_absence = 0;
  /// Where each repeat starts, as places among the launches. There are three or more.
  std::vector<std::size_t> starts{};
  /// In the repeats that have the usual number of launches.
  double regular_seconds = 0;
  // Of all launches of the anchor.
  double anchor_seconds = 0;
  std::size_t anchor_count = 0;
};

/// An optimiser marks a step even if that has this factor fewer or more launches than usual.
inline constexpr double largest_change_of_an_optimizers_step = 3.3;

/// Whether a repeat has about the usual number of launches.
bool is_near(double launches, double usual);

/// The period of each symbol that repeats regularly in some part of these launches.
std::vector<Period> periods_in(std::span<const Launch> launches);

}  // namespace gpufacts::profile
