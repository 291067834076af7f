#pragma once

#include "formats/json.hpp"

namespace gpufacts {

/// Whether the document, in the layout `compact_rows`, stays within the reader's limits.
bool can_be_read_again(const Json& document);

}  // namespace gpufacts
