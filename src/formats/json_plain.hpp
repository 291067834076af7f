#pragma once

#include <optional>

#include "formats/json.hpp"

namespace gpufacts {

/// A quick way through sound JSON, for the thousand files of a job. It judges nothing: for any text that is wrong,
/// too large or merely odd it gives nothing, and the JSON library decides.
std::optional<Json> parse_plain_json(std::string_view text);

/// The JSON library's way, which `parse_json` falls back on.
Json parse_any_json(std::string_view text);

}  // namespace gpufacts
