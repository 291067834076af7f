#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpufacts::hosts {

/// "a,user@b,node[01-04,7]", each name once. Throws a bad_input Error on one that ssh or a shell could take for
/// anything but a name.
std::vector<std::string> names_in(std::string_view list);

}  // namespace gpufacts::hosts
