#include "profile/period.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

namespace gpufacts::profile {
namespace {

/// Logging, and streams that overtake each other, change a step's number of launches by less than this.
constexpr double tolerance = 0.1;
constexpr double least_regular_share = 0.8;
constexpr double least_share_in_order = 0.6;
constexpr std::size_t least_repeats = 2;
// In periods, the launches that may come before the first repeat and after the last.
constexpr double longest_lead = 2.2;
constexpr double longest_tail = 1.25;

bool is_near(std::size_t count, std::size_t usual) {
  return std::abs(static_cast<double>(count) - static_cast<double>(usual)) <= tolerance * static_cast<double>(usual);
}

/// The spacing that the middle one of all launches lies in, so that a burst of short ones does not count for much.
std::size_t usual_spacing(const std::vector<std::size_t>& places) {
  std::vector<std::size_t> spacings;
  for (std::size_t i = 1; i < places.size(); ++i) spacings.push_back(places[i] - places[i - 1]);
  std::ranges::sort(spacings);
  std::size_t covered = 0;
  for (const std::size_t spacing : spacings) {
    covered += spacing;
    if (2 * covered >= places.back() - places.front()) return spacing;
  }
  return 0;
}

/// A kernel may run many times in a step. The one after its longest absence then marks the step.
std::vector<std::size_t> firsts_of_bursts(const std::vector<std::size_t>& places) {
  const double least_absence = (1 - tolerance) * static_cast<double>(usual_spacing(places));
  std::vector<std::size_t> firsts;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const std::size_t absence = i > 0 ? places[i] - places[i - 1] : places[0] + 1;
    if (static_cast<double>(absence) >= least_absence) firsts.push_back(places[i]);
  }
  return firsts;
}

std::optional<Period> period_of(const std::vector<std::size_t>& places, std::size_t all_launches, Margins margins) {
  if (places.size() <= least_repeats) return std::nullopt;
  Period period{.starts = firsts_of_bursts(places)};
  std::vector<std::size_t>& starts = period.starts;
  if (starts.size() <= least_repeats) return std::nullopt;
  period.launches = usual_spacing(starts);
  const auto is_regular = [&](std::size_t from, std::size_t to) { return is_near(to - from, period.launches); };
  starts.erase(starts.begin(), std::ranges::adjacent_find(starts, is_regular));
  while (starts.size() > 1 && !is_regular(starts[starts.size() - 2], starts.back())) starts.pop_back();
  if (starts.size() <= least_repeats) return std::nullopt;

  double regular = 0;
  for (std::size_t i = 1; i < starts.size(); ++i) {
    if (is_regular(starts[i - 1], starts[i])) regular += static_cast<double>(starts[i] - starts[i - 1]);
  }
  const auto length = static_cast<double>(period.launches);
  const auto covered = static_cast<double>(starts.back() - starts.front());
  const auto lead = static_cast<double>(starts.front());
  const auto tail = static_cast<double>(all_launches - starts.back());
  const bool is_lead_short = margins.has_start_up || lead <= longest_lead * length;
  const bool is_tail_short = tail <= longest_tail * length || (margins.has_wind_down && tail < covered);
  if (regular < least_regular_share * covered || !is_lead_short || !is_tail_short) return std::nullopt;
  return period;
}

/// Whether its last two repeats hold the same kernels, or else mostly have them in the same order. Streams change the
/// order, and shapes change some kernels, but chance gives neither.
bool repeats_alike(const Period& period, std::span<const Launch> launches) {
  const std::size_t end = period.starts.back();
  const std::size_t middle = period.starts[period.starts.size() - 2];
  const std::size_t start = period.starts[period.starts.size() - 3];
  std::map<std::uint32_t, int> surplus;
  double in_same_place = 0;
  for (std::size_t i = start; i < end; ++i) {
    surplus[launches[i].kernel] += i < middle ? 1 : -1;
    if (i >= middle && launches[i].kernel == launches[i - middle + start].kernel) ++in_same_place;
  }
  double unmatched = 0;
  for (const auto& [kernel, count] : surplus) unmatched += std::abs(count);
  const auto length = static_cast<double>(end - middle);
  return unmatched <= tolerance * length || in_same_place >= least_share_in_order * length;
}

}  // namespace

bool Period::is_as_long_as(std::size_t other_launches) const { return is_near(launches, other_launches); }

std::vector<Period> periods_in(std::span<const Launch> launches, Margins margins) {
  std::map<std::uint32_t, std::vector<std::size_t>> places_by_kernel;
  for (std::size_t i = 0; i < launches.size(); ++i) places_by_kernel[launches[i].kernel].push_back(i);
  std::vector<Period> periods;
  for (const auto& [kernel, places] : places_by_kernel) {
    std::optional<Period> period = period_of(places, launches.size(), margins);
    if (!period || !repeats_alike(*period, launches)) continue;
    period->anchor = kernel;
    period->anchor_count = places.size();
    for (const std::size_t place : places) period->anchor_seconds += launches[place].seconds;
    periods.push_back(std::move(*period));
  }
  return periods;
}

}  // namespace gpufacts::profile
