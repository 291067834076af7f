#pragma once

#include <string_view>

#include "model/snapshot.hpp"

namespace gpufacts::smi {

/// Holds just what the output of `nvidia-smi -q -x` says. Throws a bad_input Error that names the cause.
Snapshot snapshot_from_xml(std::string_view text);

}  // namespace gpufacts::smi
