#pragma once

#include <string>
#include <string_view>

#include "formats/json.hpp"
#include "terminal/style.hpp"

namespace gpufacts {

/// False once the reader has closed the pipe. Any other failure, such as a full disk, throws.
bool write_all(int stream, std::string_view text, std::string_view destination = "standard output");

// Data goes to standard output.
bool print(std::string_view text);
bool print(const Page& page);
bool print(const Json& document);

/// Messages go to standard error.
void tell(std::string_view message, std::string_view advice = {});

/// Writes the whole file or leaves what was there. "-" is standard output.
void save_file(const std::string& path, std::string_view contents);
/// Throws now what save_file would throw for a bad path, before long work is spent.
void check_can_save(const std::string& path);

}  // namespace gpufacts
