#pragma once

#include "formats/json_part.hpp"
#include "model/snapshot.hpp"

namespace gpufacts {

inline constexpr std::string_view snapshot_format = "gpufacts.snapshot";
inline constexpr int snapshot_version = 1;

Json to_json(const Snapshot& snapshot);

// For other documents that hold a GPU or a process as a snapshot does.
Json gpu_json(const Gpu& gpu);
Gpu gpu_in(const JsonPart& part);
Process process_in(const JsonPart& part);

/// Holds just what the document holds. Throws a bad_input Error that names the key at fault.
Snapshot snapshot_from_json(const Json& document);

}  // namespace gpufacts
