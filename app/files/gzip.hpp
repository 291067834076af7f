#pragma once

#include "os/streams.hpp"

namespace gpufacts {

/// Unpacks gzip as it is read, and leaves other bytes as they are. Reading throws a bad_input Error on a damaged file.
ByteSource unpacked(ByteSource bytes);

}  // namespace gpufacts
