#pragma once

#include <string>
#include <vector>

#include "os/descriptor.hpp"

// What starting any child takes.
namespace gpufacts {

struct Pipe {
  Descriptor reader;
  Descriptor writer;

  /// Both ends close on exec. Throws an Error.
  static Pipe open();
};

/// With a null at the end.
std::vector<char*> pointers_to(std::vector<std::string>& texts);

}  // namespace gpufacts
