#pragma once

#include <string>
#include <string_view>

namespace gpufacts {

/// Text as editors and shells save it, as UTF-8 without a byte order mark. UTF-16 is known by its mark or its zeros.
std::string decode_saved_text(std::string bytes);

}  // namespace gpufacts
