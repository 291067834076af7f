#pragma once

#include "analysis/ranks.hpp"
#include "base/statistics.hpp"

// The rules that compare a job's ranks.
namespace gpufacts::findings {

std::optional<Finding> slow_rank(const Run& run, const std::vector<const TracedProcess*>& ranks);
std::optional<Finding> communication(const Run& run, const std::vector<const TracedProcess*>& ranks);
/// By the stacks alone.
std::optional<Finding> slow_rank(const Run& run, const JobRanks& ranks);

/// For a rank whose host is late.
std::string host_advice_for(std::optional<IdleCause> cause);
/// " keeps the other 7 waiting"
std::string others_words(std::size_t ranks, std::size_t late);

template <class Rank, class Figure>
std::optional<double> median_of_others(const std::vector<const Rank*>& ranks, const Rank* but, Figure figure) {
  std::vector<double> figures;
  for (const Rank* rank : ranks) {
    const std::optional<double> one = rank != but ? figure(*rank) : std::optional<double>();
    if (one) figures.push_back(*one);
  }
  return median(figures);
}

}  // namespace gpufacts::findings
