#include "analysis/findings/case.hpp"

#include <cmath>

#include "base/format.hpp"

namespace gpufacts {
namespace {

/// A GPU that idles for less of the time sets the pace.
constexpr double least_idle_of_a_slow_host = 0.1;
/// Beyond this, the busy time that the kernels do not explain belongs to unknown ones.
constexpr double largest_correction = 1.15;

}  // namespace

HostInterval Case::host() const {
  const TimeSpan span = phase != nullptr ? phase->span : TimeSpan{work.span().start, work.span().end};
  return run.host.between(span.start, span.end);
}

bool Case::has_spare_memory() const {
  constexpr double most_used_share = 0.6;
  const Reading<double> total = work.recording().gpu.number("memory.total");
  const Reading<double> peak = work.recording().peak_memory();
  // JAX takes most of the memory at its start, whatever it needs.
  return !total || !peak || *peak < most_used_share * *total || framework() == Framework::jax;
}

std::string Case::pointer_to_profile(std::string_view what_it_tells) const {
  return run.profile ? "" : formatted(" `gpufacts profile` {}.", what_it_tells);
}

std::string ByFramework::of(const Case& subject) const {
  const std::array<std::string_view, 4> in_order{otherwise, pytorch, jax, cupy};
  const std::string_view own = in_order.at(static_cast<std::size_t>(subject.framework()));
  return std::string(own.empty() ? otherwise : own);
}

double Case::share_of(double kernel_seconds) const {
  // Kernels on several streams overlap, and a deep queue moves some out of the span.
  const double busy_seconds = (1 - phase->idle_share()) * phase->span.seconds();
  return kernel_seconds * std::min(largest_correction, busy_seconds / phase->kernel_seconds()) / phase->span.seconds();
}

double Case::saving_of(double kernel_seconds) const {
  const double share = share_of(std::max(0.0, kernel_seconds));
  return phase->idle_share() < least_idle_of_a_slow_host ? share : std::min(share, phase->host_waiting);
}

std::optional<double> Case::in_a_step(double count) const {
  return phase->step ? std::optional(count * phase->step->seconds / phase->span.seconds()) : std::nullopt;
}

std::string Case::how_often(double count) const {
  const std::optional<double> each = in_a_step(count);
  if (each && std::lround(*each) == 1) return "once a step";
  if (each && *each > 1) return formatted("{:.0f} times a step", *each);
  const double rate = count / phase->span.seconds();
  return rate >= 2 ? formatted("{:.0f} times a second", rate) : "every " + display(1 / rate, Unit::seconds);
}

std::string line_text(const SourceLine& line) {
  return line.source.empty() ? line.short_name() : formatted("{} `{}`", line.short_name(), line.source);
}

std::string place_text(const Place& place) {
  if (place.called_from) return formatted("{}, called from {}", line_text(place), place.called_from->short_name());
  return place.beneath ? formatted("{}, in {}", line_text(place), line_text(*place.beneath)) : line_text(place);
}

std::string headline_of(double saving, const Reading<Step>& step, const Place& place) {
  const std::string amount =
      step ? formatted("{} a step ({})", display(saving * step->seconds, Unit::seconds), percent_text(saving))
           : percent_text(saving) + " of the time";
  return formatted("Save about {}{}.", amount, place.file.empty() ? "" : " at " + place_text(place));
}

}  // namespace gpufacts
