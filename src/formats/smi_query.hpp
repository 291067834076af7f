#pragma once

#include "base/written_time.hpp"
#include "formats/saved_document.hpp"
#include "model/snapshot.hpp"

// Reading what `nvidia-smi --query-gpu --format=csv` wrote, once or in a loop.
namespace gpufacts::smi {

/// From its first column's name on; empty where a command names the columns.
std::optional<std::string_view> query_header_in(std::string_view text);
/// Each has one row for each GPU. Throws a bad_input Error if rows of GPUs cannot be told from rows of moments.
std::vector<SavedDocument> query_answers_in(std::string_view text);
std::optional<WrittenTime> time_of_query(const SavedDocument& answer);
bool numbers_its_gpus(const SavedDocument& answer);
Snapshot snapshot_from_query(const SavedDocument& answer);

}  // namespace gpufacts::smi
