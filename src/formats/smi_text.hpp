#pragma once

#include <string_view>

#include "model/snapshot.hpp"

namespace gpufacts::smi {

/// The label that every answer of `nvidia-smi -q` has once.
inline constexpr std::string_view gpu_count_label = "Attached GPUs ";

/// Holds just what one answer of `nvidia-smi -q` says. Throws a bad_input Error that names the cause.
Snapshot snapshot_from_text(std::string_view text);
/// How many headings and values its GPUs have, which is the same in each whole answer of a loop.
std::size_t sections_in_text(std::string_view text);

}  // namespace gpufacts::smi
