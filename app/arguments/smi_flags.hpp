#pragma once

#include <string_view>

namespace gpufacts {

/// Throws for a flag of nvidia-smi's that gpufacts lacks on purpose, and says why or what to use instead.
void refuse_if_only_smi_has(std::string_view flag);

}  // namespace gpufacts
