#pragma once

#include <vector>

#include "base/time.hpp"
#include "os/windows/system.hpp"

namespace gpufacts::windows {

/// Set by Ctrl-C and its like, once they are caught.
HANDLE stop_event();
/// Until one of the handles is signalled, or until the deadline, by a timer of high resolution. Null ones are left out.
void wait_until(Deadline deadline, std::vector<HANDLE> handles);

}  // namespace gpufacts::windows
