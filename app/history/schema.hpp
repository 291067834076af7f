#pragma once

#include <string>

namespace gpufacts::history {

/// The statements that make every table and view. docs/history-format.md explains them.
std::string schema();

}  // namespace gpufacts::history
