#pragma once

#include <string_view>
#include <utility>

#include <gpufacts/reading.hpp>

namespace gpufacts {

/// The inverse of Missing::text().
Missing parse_missing(std::string_view text);

inline Missing unsupported(std::string detail) { return {Reason::not_supported, std::move(detail)}; }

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
