#pragma once

#include "arguments/command.hpp"

// Files that follow from the definitions of the commands and the field table.
namespace gpufacts {

std::string manual_page(const std::vector<Command>& commands);
std::string field_reference();
std::string bash_completions(const std::vector<Command>& commands);
std::string zsh_completions(const std::vector<Command>& commands);
std::string fish_completions(const std::vector<Command>& commands);

}  // namespace gpufacts
