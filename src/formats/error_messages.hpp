#pragma once

#include <optional>
#include <string_view>

#include "model/problem.hpp"

// The error messages that people paste, each with its cause and its advice.
namespace gpufacts {

/// nvidia-smi's message that the driver does not work.
std::optional<Problem> driver_problem_in(std::string_view text);
/// A message of CUDA or of a framework. It holds even where nvidia-smi answers.
std::optional<Problem> cuda_problem_in(std::string_view text);
/// Such a message, or one of the shell or modprobe.
std::optional<Problem> program_problem_in(std::string_view text);

}  // namespace gpufacts
