#pragma once

#include <sys/wait.h>

#include "base/exit_codes.hpp"

namespace gpufacts {

/// As a shell would give it.
inline int exit_code_in(int wait_status) {
  return WIFSIGNALED(wait_status) ? exit_code_of_signal(WTERMSIG(wait_status)) : WEXITSTATUS(wait_status);
}

}  // namespace gpufacts
