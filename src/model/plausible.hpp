#pragma once

#include "model/snapshot.hpp"

// What a reading can physically be. Drivers return garbage now and then with a status of success.
namespace gpufacts {

bool has_a_range(const Field& field);
/// The number, or why no such field can have it. Every number that is put into a Record passes through this.
Reading<double> plausible(const Field& field, double number);

/// The same for a power, which is also held against the board's highest limit where that is known.
Reading<double> plausible_power(double watts, const Reading<double>& highest_limit);

/// Gives a reason to each reading that others of the GPU rule out, such as more memory in use than it has.
void withdraw_implausible_readings(Gpu& gpu);

}  // namespace gpufacts
