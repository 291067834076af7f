#pragma once

#include <string_view>

#include "formats/json.hpp"
#include "os/output_file.hpp"
#include "terminal/style.hpp"

namespace gpufacts {

// Data goes to standard output. Each gives false once the reader has closed the pipe.
bool print(std::string_view text);
bool print(const Page& page);
bool print(const Json& document);

/// The terminal's width. A line in a pipe is for grep, so it is never cut.
int columns_for_rows();

/// Messages go to standard error.
void tell(std::string_view message, std::string_view advice = {});
/// For the log of a command that keeps running.
void tell_with_time(std::string_view message, WallTime time = wall_time());
void tell_with_details(std::string_view message, const std::vector<std::string>& details);

/// For the result of long work, which cannot wait for a FIFO's reader to come.
std::optional<OutputFile> result_file(const std::optional<std::string>& path);
/// Where its own file fails, it saves the result elsewhere, says where, and gives false.
bool save_result(const OutputFile& file, std::string_view contents);
void save_after_failure(std::string_view intended_path, std::string_view contents, std::string_view failure);

}  // namespace gpufacts
