#pragma once

#include <cstdint>
#include <span>

#include "formats/saved_input.hpp"

namespace gpufacts {

/// Reads bytes that hold a document of this kind, and puts what they give through all that takes a saved file.
/// Anything but a result or a bad_input Error ends the process.
void exercise(std::span<const std::uint8_t> bytes, SavedKind kind);

/// So that a small input crosses the ends of parts, as a long log does. The bytes must outlive it.
TextStream in_small_parts(std::string_view bytes);

}  // namespace gpufacts
