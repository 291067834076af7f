#pragma once

#include "formats/json_part.hpp"
#include "model/sample.hpp"

namespace gpufacts {

Json to_json(const Sample& sample);
/// The inverse. Sums of fields that it does not know are left out. Throws a bad_input Error that names the key at
/// fault.
Sample sample_from_json(const Json& document);

Json xid_json(const Xid& xid);
Xid xid_in(const JsonPart& node);

}  // namespace gpufacts
