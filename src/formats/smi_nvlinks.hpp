#pragma once

#include <string_view>

#include "model/snapshot.hpp"

namespace gpufacts::smi {

/// From the answer of `nvidia-smi nvlink --status`.
void add_link_states(Snapshot& snapshot, std::string_view answer);
/// From that of `nvidia-smi nvlink --errorcounters`.
void add_link_errors(Snapshot& snapshot, std::string_view answer);

}  // namespace gpufacts::smi
