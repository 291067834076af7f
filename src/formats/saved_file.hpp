#pragma once

#include <string>

#include <gpufacts/error.hpp>

#include "base/format.hpp"
#include "os/files.hpp"
#include "os/streams.hpp"

namespace gpufacts {

inline constexpr std::size_t largest_file = 64U << 20U;

inline void refuse_what_cannot_be_text(std::string_view bytes) {
  if (bytes.starts_with(sqlite_signature)) {
    throw Error(ErrorCode::bad_input,
                "it is an SQLite database. To read a history, unpack it if it is compressed, and give its path to "
                "`gpufacts --from`");
  }
  if (bytes.size() > largest_file)
    throw Error(ErrorCode::bad_input, "it is larger than 64 MiB, the most that gpufacts reads");
}

/// Parses the bytes of a file, or of standard input for "-". Any Error gets the file's name.
template <class Parse>
auto load_saved_file(const std::string& path, Parse parse) {
  try {
    std::string bytes = read_input(path, largest_file);
    refuse_what_cannot_be_text(bytes);
    return parse(std::move(bytes));
  } catch (const Error& error) {
    throw Error(error.code(), formatted("cannot read {}: {}", path == "-" ? "standard input" : path, error.what()));
  }
}

}  // namespace gpufacts
