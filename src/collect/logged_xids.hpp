#pragma once

#include <vector>

#include <gpufacts/reading.hpp>

#include "model/xid.hpp"

namespace gpufacts {

/// The Xid lines since boot that the kernel still holds, oldest first.
Reading<std::vector<LoggedXid>> read_logged_xids();

}  // namespace gpufacts
