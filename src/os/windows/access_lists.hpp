#pragma once

#include <memory>

#include "os/windows/system.hpp"

namespace gpufacts::windows {

using SecurityDescriptor = std::unique_ptr<void, LocalFree>;
/// It lets in this user alone, and inherits nothing from a folder.
SecurityDescriptor owner_only_descriptor();

}  // namespace gpufacts::windows
