#pragma once

#include "arguments/command.hpp"
#include "terminal/line.hpp"

namespace gpufacts {

inline constexpr std::string_view tagline = "What an NVIDIA GPU is, what it is doing, and whether it delivers";

/// "gpufacts diff [OPTIONS] FILE..."
std::string usage_of(const Command& command);
/// "-i, --id LIST"
std::string spelling_of(const Option& option);
Page help_page(const Command& command, const std::vector<Command>& commands, int columns);

}  // namespace gpufacts
