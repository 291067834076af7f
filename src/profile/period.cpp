#include "profile/period.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "base/statistics.hpp"

namespace gpufacts::profile {
namespace {

/// Logging, and sizes that take other kernels, change a step's number of launches by less than this.
constexpr double tolerance = 0.1;
constexpr double least_share_in_order = 0.6;
constexpr std::size_t least_repeats = 2;
/// Of the repeats from the first regular one to the last.
constexpr double least_regular_share = 0.6;
/// Absences of at least this share of the usual long one start a repeat.
constexpr double least_relative_absence = 0.9;
/// An optimiser's kernels come in one burst, so for them a far shorter absence is still another step.
constexpr double least_relative_absence_of_optimizer = 0.3;
constexpr std::ptrdiff_t least_launches_of_a_model = 12;

/// The spacing that the middle one of all launches lies in, so that a burst of short ones does not count for much.
std::size_t usual_spacing(const std::vector<std::size_t>& places) {
  std::vector<std::size_t> spacings;
  for (std::size_t i = 1; i < places.size(); ++i) spacings.push_back(places[i] - places[i - 1]);
  std::ranges::sort(spacings);
  // One long absence, such as an evaluation, is no spacing of its own.
  if (spacings.size() > least_repeats) spacings.back() = spacings[spacings.size() - 2];
  std::size_t total = 0;
  for (const std::size_t spacing : spacings) total += spacing;
  std::size_t covered = 0;
  for (const std::size_t spacing : spacings) {
    covered += spacing;
    if (2 * covered >= total) return spacing;
  }
  return 0;
}

/// That of most steps, however much lies between some of them. An optimiser's own kernels have little else between.
std::size_t usual_spacing_of_optimizer(const std::vector<std::size_t>& places, std::span<const Launch> launches) {
  std::vector<double> spacings;
  for (std::size_t i = 1; i < places.size(); ++i) {
    const auto between = launches.subspan(places[i - 1], places[i] - places[i - 1]);
    const auto others = std::ranges::count(between, false, &Launch::is_optimizer);
    if (others >= least_launches_of_a_model) spacings.push_back(static_cast<double>(between.size()));
  }
  return spacings.size() >= least_repeats ? static_cast<std::size_t>(*median(spacings)) : usual_spacing(places);
}

/// Whether two repeats hold the same launches, or else mostly have them in the same order. Threads change the order,
/// and shapes change some kernels, but chance gives neither.
bool repeat_alike(std::span<const Launch> launches, std::size_t start, std::size_t middle, std::size_t end) {
  std::map<std::uint32_t, int> surplus;
  double in_same_place = 0;
  for (std::size_t i = start; i < end; ++i) {
    surplus[launches[i].symbol] += i < middle ? 1 : -1;
    if (i >= middle && launches[i].symbol == launches[i - middle + start].symbol) ++in_same_place;
  }
  double unmatched = 0;
  for (const auto& [symbol, count] : surplus) unmatched += std::abs(count);
  const auto length = static_cast<double>(end - middle);
  return unmatched <= tolerance * length || in_same_place >= least_share_in_order * length;
}

std::optional<Period> period_of(const std::vector<std::size_t>& places, std::span<const Launch> launches) {
  if (places.size() <= least_repeats) return std::nullopt;
  Period period{.anchor = launches[places[0]].symbol, .is_optimizer = launches[places[0]].is_optimizer};
  const double relative_absence = period.is_optimizer ? least_relative_absence_of_optimizer : least_relative_absence;
  const auto spacing_of = [&](const std::vector<std::size_t>& some) {
    return period.is_optimizer ? usual_spacing_of_optimizer(some, launches) : usual_spacing(some);
  };
  period.least_absence = static_cast<std::size_t>(relative_absence * static_cast<double>(spacing_of(places)));
  std::vector<std::size_t>& starts = period.starts;
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (i == 0 || places[i] - places[i - 1] >= period.least_absence) starts.push_back(places[i]);
  }
  if (starts.size() <= least_repeats) return std::nullopt;
  period.launches = spacing_of(starts);
  const auto is_regular = [&](std::size_t from, std::size_t to) {
    const auto usual = static_cast<double>(period.launches);
    const auto length = static_cast<double>(to - from);
    return period.is_optimizer ? std::max(length / usual, usual / length) < largest_change_of_an_optimizers_step
                               : is_near(length, usual);
  };
  starts.erase(starts.begin(), std::ranges::adjacent_find(starts, is_regular));
  while (starts.size() > 1 && !is_regular(starts[starts.size() - 2], starts.back())) starts.pop_back();
  if (starts.size() <= least_repeats) return std::nullopt;

  double regular = 0;
  std::optional<bool> is_alike;
  for (std::size_t i = starts.size() - 1; i > 0; --i) {
    if (!is_regular(starts[i - 1], starts[i])) continue;
    ++regular;
    period.regular_seconds += launches[starts[i]].time - launches[starts[i - 1]].time;
    const bool is_a_pair = i > 1 && is_regular(starts[i - 2], starts[i - 1]);
    if (is_a_pair && !is_alike) is_alike = repeat_alike(launches, starts[i - 2], starts[i - 1], starts[i]);
  }
  const bool is_mostly_regular = regular >= least_regular_share * static_cast<double>(starts.size() - 1);
  if (!is_mostly_regular || !(period.is_optimizer || is_alike.value_or(false))) return std::nullopt;
  period.anchor_count = places.size();
  for (const std::size_t place : places) period.anchor_seconds += launches[place].seconds;
  return period;
}

}  // namespace

bool is_near(double launches, double usual) { return std::abs(launches - usual) <= tolerance * usual; }

std::vector<Period> periods_in(std::span<const Launch> launches) {
  std::map<std::uint32_t, std::vector<std::size_t>> places_by_symbol;
  for (std::size_t i = 0; i < launches.size(); ++i) places_by_symbol[launches[i].symbol].push_back(i);
  std::vector<Period> periods;
  for (const auto& [symbol, places] : places_by_symbol) {
    if (std::optional<Period> period = period_of(places, launches)) periods.push_back(std::move(*period));
  }
  return periods;
}

}  // namespace gpufacts::profile
