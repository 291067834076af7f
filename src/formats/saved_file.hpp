#pragma once

#include <string>

#include <gpufacts/error.hpp>

#include "base/format.hpp"
#include "formats/text_stream.hpp"
#include "os/files.hpp"

namespace gpufacts {

/// Parses the bytes of a file, or of standard input for "-". Any Error gets the file's name.
template <class Parse>
auto load_saved_file(const std::string& path, Parse parse) {
  try {
    if (path != "-") refuse_past_the_largest_stream(file_size(path).value_or(0));
    return parse(open_input(path));
  } catch (const Error& error) {
    throw Error(error.code(), formatted("cannot read {}: {}", path == "-" ? "standard input" : path, error.what()));
  }
}

}  // namespace gpufacts
