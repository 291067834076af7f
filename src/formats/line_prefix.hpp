#pragma once

#include <string>
#include <string_view>

namespace gpufacts {

/// Takes off what pdsh, srun or a CI system has put before each line, and drops the lines of other sources. The marker
/// is a text that the document has in one line. Throws a bad_input Error where several sources have it.
std::string without_line_prefixes(std::string text, std::string_view marker);

}  // namespace gpufacts
