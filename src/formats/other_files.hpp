#pragma once

#include <string>
#include <string_view>

namespace gpufacts {

/// For a file that no reader takes: what it is, and what to send in its place.
std::string what_it_is_instead(std::string_view text);

}  // namespace gpufacts
