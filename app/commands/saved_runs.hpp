#pragma once

#include "arguments/command.hpp"

namespace gpufacts {

namespace option {
inline constexpr Option saved_runs{"--from", "", "FILE...",
                                   "Show results that `run` or `profile` saved with --json; several are one job"};
}  // namespace option

/// `profile --from`
int show_saved_runs(const Arguments& arguments);

}  // namespace gpufacts
