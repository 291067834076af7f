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

/// Makes all but the standard streams close on exec, also those that a library opened.
void keep_descriptors_from_children();

/// With a null at the end.
std::vector<char*> pointers_to(std::vector<std::string>& texts);

}  // namespace gpufacts
