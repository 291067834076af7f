#pragma once

#include <string_view>

#include "model/snapshot.hpp"

namespace gpufacts::smi {

/// The label that every answer of `nvidia-smi -q` has once.
inline constexpr std::string_view gpu_count_label = "Attached GPUs";

/// Holds just what one answer of `nvidia-smi -q` says. Throws a bad_input Error that names the cause.
Snapshot snapshot_from_text(std::string_view text);
/// Whether it visibly ends too soon. The answer before it in a log may be empty.
bool is_cut_off(std::string_view text, std::string_view answer_before);
/// In columns.
std::size_t indent_of(std::string_view line);

}  // namespace gpufacts::smi
