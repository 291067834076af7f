#include "arguments/request.hpp"

namespace gpufacts {

Request request_for(const Arguments& arguments, const FieldSet& fields) {
  Request request{.fields = fields};
  if (const auto list = arguments.text(option::id)) request.selection = Selection(*list);
  request.timeout_seconds = arguments.number(option::timeout, 0.001, 86400).value_or(default_timeout_seconds);
  request.may_wake = !arguments.has(option::no_wake);
  return request;
}

}  // namespace gpufacts
