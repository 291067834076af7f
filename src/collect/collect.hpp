#pragma once

#include "collect/request.hpp"

namespace gpufacts {

/// Reads this machine. A broken driver or GPU shows in the result; only a selection that names no GPU throws.
Snapshot collect(const Request& request);
/// For a name that a library's user gave: a field of a GPU or of the system, or "processes". Throws on any other.
FieldSet fields_called(std::string_view name);

}  // namespace gpufacts
