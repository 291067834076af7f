#pragma once

#include "top/choices.hpp"

// The lines at the top and at the bottom of the screen, and the help.
namespace gpufacts::top {

Line title_line(const Scene& scene, const Choices& choices, int columns);
/// How many GPUs are free; and the CPU and memory of the machine.
Line summary_line(const Scene& scene, const Machine& machine, int columns);
Line summary_of_hosts(const Scene& scene);
/// The keys, or what takes their place: a question, a message, or the filter as it is typed.
Line key_line(const Scene& scene, const Choices& choices, bool lists_hosts, int columns);
Page help_lines(const Scene& scene, bool lists_hosts);

}  // namespace gpufacts::top
