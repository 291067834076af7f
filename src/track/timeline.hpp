#pragma once

#include <vector>

#include "model/sums.hpp"

namespace gpufacts::track {

/// A running integral that can be read at any past time. Old points thin out so that memory is bounded: a time is
/// resolved to 1% of its age or better.
class Timeline {
 public:
  explicit Timeline(double start);

  /// Extends it to a later time, over which this much accrued evenly.
  void add(double until, double amount);
  /// Extends it over a time that was not measured.
  void skip(double until);
  void copy_from(const Timeline& other);

  [[nodiscard]] double end() const { return points_.back().time; }
  [[nodiscard]] const Integral& total() const { return points_.back().sum; }
  [[nodiscard]] Integral between(double from, double to) const { return at(to) - at(from); }
  [[nodiscard]] std::size_t point_count() const { return points_.size(); }

 private:
  struct Point {
    double time;
    Integral sum;
  };
  [[nodiscard]] Integral at(double time) const;
  void claim_memory();
  void extend(double until, Integral more);

  std::vector<Point> points_;
};

}  // namespace gpufacts::track
