#include "os/host.hpp"

#include "base/format.hpp"

namespace gpufacts {

void require_linux(std::string_view feature) {
  if (this_system == OperatingSystem::windows)
    throw Error(ErrorCode::bad_input,
                formatted("{} is not available on Windows. The Linux build has it, in WSL2 too", feature));
}

std::optional<Missing> why_no_sysfs() {
  if (this_system != OperatingSystem::windows) return std::nullopt;
  return Missing{Reason::not_supported, "it is not read on Windows"};
}

}  // namespace gpufacts
