#pragma once

#include <vector>

namespace gpufacts {

/// The union of intervals of time that come roughly in order, in bounded memory. Of old ones it knows only which share
/// of a longer interval they covered.
class IntervalUnion {
 public:
  struct Piece {
    double start;
    double end;
    double seconds;  ///< Less than its length where only a share of it counts.
  };

  /// Gives how many seconds the union has grown by.
  double add(double start, double end);
  /// Where it grew in the last call.
  [[nodiscard]] const std::vector<Piece>& growth() const { return growth_; }

 private:
  void coarsen();

  std::vector<Piece> pieces_;  // in order, and apart
  std::vector<Piece> growth_;
};

}  // namespace gpufacts
