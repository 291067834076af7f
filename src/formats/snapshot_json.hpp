#pragma once

#include "formats/json.hpp"
#include "model/snapshot.hpp"

namespace gpufacts {

inline constexpr std::string_view snapshot_format = "gpufacts.snapshot";
inline constexpr int snapshot_version = 1;

Json to_json(const Snapshot& snapshot);
Json gpu_json(const Gpu& gpu);

/// Holds just what the document holds. Throws a bad_input Error that names the key at fault.
Snapshot snapshot_from_json(const Json& document);
/// The path is for messages.
Gpu gpu_from_json(const Json& json, const std::string& path);

}  // namespace gpufacts
