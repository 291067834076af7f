#pragma once

#include "model/profile.hpp"

namespace gpufacts::catalog {

struct PythonFunction {
  std::string file{};
  Origin origin = Origin::framework;
  /// With its module, where it is a library's: "torch.serialization.save".
  std::string name{};
  /// A decorator or a dispatcher, which stands between a line and the function that it means.
  bool only_passes_on = false;
  /// What a thread is doing, whenever this is on its stack.
  std::optional<IdleCause> cause{};
  Framework framework = Framework::unknown;
};

/// Whether it lies outside the installed packages and the standard library.
bool is_users_file(std::string_view file);
PythonFunction describe_function(std::string_view file, std::string_view name);

}  // namespace gpufacts::catalog
