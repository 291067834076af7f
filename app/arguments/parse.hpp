#pragma once

#include "arguments/command.hpp"

namespace gpufacts {

struct Invocation {
  const Command& command;
  Arguments arguments;
};

/// The first command is the one without a name. Options may stand before or after a command's name.
Invocation parse_arguments(const std::vector<Command>& commands, const std::vector<std::string>& words);

}  // namespace gpufacts
