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

PythonFunction describe_function(std::string_view file, std::string_view name);
/// The same from what a frame keeps of it, which holds after its folders were redacted.
PythonFunction function_in(const StackFrame& frame);

}  // namespace gpufacts::catalog
