#pragma once

#include "arguments/command.hpp"

// The flags that let the bare command stand in for nvidia-smi.
namespace gpufacts {

std::vector<Option> query_options();
bool asks_as_smi_would(const Arguments& arguments);
int run_query(const Arguments& arguments);

}  // namespace gpufacts
