#pragma once

#include <optional>
#include <string>
#include <vector>

// What this process was started with, as UTF-8 on Windows.
namespace gpufacts {

std::optional<std::string> environment_variable(const char* name);
/// Without the program's own name. It takes the parameters of `main`.
std::vector<std::string> program_arguments(int count, char** words);
/// The files that a typed word means. No shell has expanded its wildcards on Windows.
std::vector<std::string> files_typed_as(const std::string& word);

}  // namespace gpufacts
