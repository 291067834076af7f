#pragma once

#include <functional>

namespace gpufacts {

/// Starts a thread that nobody joins, since a driver call may never return. It takes none of the program's signals,
/// and an exception ends only the thread.
void start_detached(std::function<void()> work);

/// For `top -H` and debuggers.
void name_calling_thread(const char* name);

}  // namespace gpufacts
