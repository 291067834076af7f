#pragma once

#include "bench/targets.hpp"
#include "model/bench_result.hpp"

// Holds a measurement against what the hardware could do. Nothing here touches a GPU.
namespace gpufacts::bench {

/// What to read from a GPU as a test ends.
inline constexpr FieldSet observed_fields{"clocks.current.memory", "clocks_event_reasons.active", "temperature.gpu",
                                          "pcie.link.gen.current", "pcie.link.width.current"};

Reading<double> peak_of(const Test& test, const Target& target);
Reading<double> peer_peak(const Target& from, const Target& to, const Pair* pair);
bool lacks_hardware_for(const Test& test, const Target& target);
bool gives_a_lower_bound(const Test& test, const Target& target);

/// Sets the share of the peak at the observed clock, and the note that explains any shortfall.
void compare_with_theory(Result& result, const Target& target, const Gpu& observed);

}  // namespace gpufacts::bench
