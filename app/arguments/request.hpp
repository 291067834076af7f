#pragma once

#include "arguments/command.hpp"
#include "collect/request.hpp"

namespace gpufacts {

/// These fields, as --id, --timeout and --no-wake have them read.
Request request_for(const Arguments& arguments, const FieldSet& fields);

}  // namespace gpufacts
