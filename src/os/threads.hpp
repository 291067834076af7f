#pragma once

#include <functional>

namespace gpufacts {

/// Starts a thread that nobody joins, since a driver call may never return. It takes none of the program's signals,
/// and an exception ends only the thread.
void start_detached(std::function<void()> work);

}  // namespace gpufacts
