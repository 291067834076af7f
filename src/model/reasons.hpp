#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include <gpufacts/reading.hpp>

namespace gpufacts {

/// The inverse of Missing::text().
Missing parse_missing(std::string_view text);

inline Missing unsupported(std::string detail) { return {Reason::not_supported, std::move(detail)}; }

// Reasons that some output tells apart from others of their kind.
inline Missing needs_reset() { return {Reason::gpu_lost, "it needs a reset"}; }
inline Missing driver_gave_up() { return {Reason::timed_out, "the driver gave up"}; }
inline Missing withdrawn() { return unsupported("NVIDIA has withdrawn it"); }

/// Whether asking again will most likely get the same answer.
inline bool is_refusal(const Missing& why) {
  return why.reason == Reason::not_supported || why.reason == Reason::driver_too_old ||
         why.reason == Reason::no_permission;
}

/// Lost, or hung.
inline bool is_gone(const Missing& why) { return why.reason == Reason::gpu_lost || why.reason == Reason::timed_out; }

template <class T>
std::optional<Missing> why_missing(const Reading<T>& reading) {
  return reading.has_value() ? std::nullopt : std::optional(reading.missing());
}

/// The first reading if it has a value, else the second if that has one, else the first one's reason.
template <class T>
Reading<T> either(const Reading<T>& first, const Reading<T>& second) {
  return first.has_value() || !second.has_value() ? first : second;
}

/// A function of two readings; where one is missing, so is the result, for the same reason.
template <class A, class B, class Function>
auto combine(const Reading<A>& first, const Reading<B>& second, Function function) {
  return first.map([&](const A& a) { return second.map([&](const B& b) { return function(a, b); }); });
}

}  // namespace gpufacts
