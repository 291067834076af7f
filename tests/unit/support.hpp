#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include <gpufacts/gpufacts.hpp>

#include "base/text.hpp"
#include "standin/standin.hpp"
#include "test_system.hpp"

namespace gpufacts {

template <class T>
void PrintTo(const Reading<T>& reading, std::ostream* out) {
  *out << (reading.has_value() ? testing::PrintToString(*reading) : reading.missing().text());
}

/// Puts the stand-in driver into this process, where the library then finds it by name, and plays a scenario.
inline void play(const std::string& scenario) {
  standin::play(scenario);
  setenv("GPUFACTS_SYSROOT", "/nonexistent", 1);
  unsetenv("CUDA_VISIBLE_DEVICES");
  load_the_standin();
}

/// The same on the simulated clock, where only waiting takes time. It is for every test whose result depends on time.
inline void simulate(const std::string& scenario) {
  standin::simulate_time();
  play(scenario);
}

/// Empty where there is no such file.
inline std::string contents_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

inline std::string test_data(const std::string& name) { return contents_of(PROJECT_ROOT "/tests/data/" + name); }

inline testing::AssertionResult fails_with(ErrorCode code, std::string_view words, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.code() == code && contains(error.what(), words)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "it threw " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "it did not throw";
}

}  // namespace gpufacts
