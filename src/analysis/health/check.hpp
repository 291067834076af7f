#pragma once

#include <optional>
#include <string>
#include <vector>

#include <gpufacts/reading.hpp>

namespace gpufacts::health {

/// In rising order of weight.
enum class Verdict { skip, pass, warn, fail };
std::string_view name_of(Verdict verdict);

/// What a rule found.
struct Ruling {
  Verdict verdict;
  std::string evidence;
  std::string advice{};
};

inline Ruling pass(std::string evidence) { return {Verdict::pass, std::move(evidence)}; }
inline Ruling warn(std::string evidence, std::string_view advice) {
  return {Verdict::warn, std::move(evidence), std::string(advice)};
}
inline Ruling fail(std::string evidence, std::string_view advice) {
  return {Verdict::fail, std::move(evidence), std::string(advice)};
}
inline Ruling skip(std::string why) { return {Verdict::skip, std::move(why)}; }
inline Ruling skip(const Missing& why) { return skip(why.text()); }

/// The gravest verdict, with the evidence of all that share it and the advice of the first.
Ruling gravest(const std::vector<Ruling>& rulings);

struct Check : Ruling {
  std::string_view id;
  std::optional<std::int64_t> gpu;
};

/// Skip only if nothing could be checked.
Verdict verdict_of(const std::vector<Check>& checks);

}  // namespace gpufacts::health
