#pragma once

#include "terminal/line.hpp"

namespace gpufacts {

/// A bar that is filled to a share from 0 to 1.
Line bar(double share, int columns, Tone tone = Tone::good);
/// A thinner and finer one, for rows that stand directly above each other.
Line thin_bar(double share, int columns, Tone tone);

}  // namespace gpufacts
