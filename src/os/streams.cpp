#include "os/streams.hpp"

#include <array>
#include <cerrno>
#include <memory>

#include "os/files.hpp"

namespace gpufacts {

void write_to_standard_error(std::string_view text) try {
  write_all(handle_of(standard_error), text, "standard error");
} catch (const Error&) {
  // The exit code still tells.
}

ByteSource open_input(const std::string& path) {
  struct Input {
    FileHandle file;
    std::array<char, 65536> block;
  };
  const auto input = std::make_shared<Input>();
  input->file = path == "-" ? open_own_input() : open_file(path, Opening::read);
  if (!input->file.is_open()) throw Error(ErrorCode::bad_input, error_text(errno));
  return [input] {
    const std::optional<std::size_t> got = read_some(input->file, input->block);
    if (!got) throw Error(ErrorCode::bad_input, error_text(errno));
    return std::string_view(input->block.data(), *got);
  };
}

}  // namespace gpufacts
