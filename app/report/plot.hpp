#pragma once

#include "base/time.hpp"
#include "model/profile.hpp"
#include "report/html.hpp"

namespace gpufacts {

struct Level {
  TimeSpan span;
  double value;
};

struct Series {
  std::string_view name;
  std::vector<Level> levels{};
};

/// A row of marks on the time axis.
struct Marks {
  std::string name;
  std::vector<TimeSpan> spans;
  /// Every second span is paler, so that spans which touch can be told apart.
  bool is_striped = false;
};

/// What all charts of a page share.
struct TimeAxis {
  double seconds;
  TimeSpan shown;
  /// Neighbouring levels are averaged to stay within this many, which bounds the page's size.
  std::size_t most_levels;
  /// The clock's time at 0 s. With it, the axis shows the time of day.
  std::optional<WallTime> origin{};
};

/// No chart is drawn of less time than this.
inline constexpr double shortest_axis_seconds = 1e-3;

/// Nothing where no series has a level.
Html line_chart(std::string_view title, const TimeAxis& axis, double least_top, std::vector<Series> all);
Html mark_chart(std::string_view title, const TimeAxis& axis, const std::vector<Marks>& rows);

}  // namespace gpufacts
