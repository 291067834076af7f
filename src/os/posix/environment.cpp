#include "os/environment.hpp"

#include <algorithm>
#include <cstdlib>

namespace gpufacts {

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::optional<std::string>(value) : std::nullopt;
}

std::vector<std::string> program_arguments(int count, char** words) {
  return {words + std::min(count, 1), words + count};
}

std::vector<std::string> files_typed_as(const std::string& word) { return {word}; }

}  // namespace gpufacts
