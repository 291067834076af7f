#pragma once

#include <string>

namespace gpufacts {

/// Unpacks gzip, and leaves other bytes as they are. It stops soon after the most that is wanted, so a longer result
/// is not whole. Throws a bad_input Error on a damaged file.
std::string unpacked(std::string bytes, std::size_t most_bytes);

}  // namespace gpufacts
