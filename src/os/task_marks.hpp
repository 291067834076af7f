#pragma once

#include <optional>
#include <string>

// What tells the files of one job's tasks from those of an earlier job. Without it, a file's change alone decides.
namespace gpufacts {

/// Empty where it has none, or its file system keeps none.
std::string signature_on(const std::string& path);
void put_signature_on(const std::string& path, const std::string& signature);

struct Launcher {
  std::string name;
  double seconds_since_start;
};
/// The nearest ancestor that was not given this rank, such as "RANK=3", itself.
std::optional<Launcher> launcher_of(const std::string& rank);

}  // namespace gpufacts
