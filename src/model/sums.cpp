#include "model/sums.hpp"

#include "base/format.hpp"

namespace gpufacts {

double Integral::coverage_of(double span_seconds) const {
  return span_seconds > 0 ? std::clamp(seconds / span_seconds, 0.0, 1.0) : 0;
}

double Integral::unmeasured_of(double span_seconds) const {
  constexpr double rounding_seconds = 1e-3;
  return span_seconds - seconds > rounding_seconds ? span_seconds - seconds : 0;
}

Reading<double> mean_over(const Integral& sum, double span_seconds, Unit unit) {
  const double mean = sum.mean().value();
  if (sum.seconds >= least_coverage * span_seconds) return mean;
  return Missing{Reason::no_data, formatted("only {:.1f} s of {:.1f} were measured, at a mean of {}", sum.seconds,
                                            span_seconds, display_number(mean, unit))};
}

void Sums::add(const Sums& other, double factor) {
  for (std::size_t i = 0; i < fields.size(); ++i) fields.at(i) += other.fields.at(i) * factor;
  for (const auto member : {&Sums::energy, &Sums::throttled, &Sums::throttled_by_power, &Sums::throttled_by_heat}) {
    this->*member += other.*member * factor;
  }
}

}  // namespace gpufacts
