#include "os/files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <random>
#include <system_error>

#include "base/format.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"
#include "os/file_handle.hpp"

namespace gpufacts {

Missing missing_for_error(int error_number) {
  if (error_number == EACCES || error_number == EPERM) return {Reason::no_permission};
  if (error_number == ENOENT) return {Reason::not_supported};
  return {Reason::no_data, error_text(error_number)};
}

std::string system_path(std::string_view path) {
  return environment_variable("GPUFACTS_SYSROOT").value_or(std::string(root_of_system_files)).append(path);
}

Reading<std::string> read_file(const std::string& path, std::size_t most_bytes) {
  const FileHandle file = open_file(path, Opening::read_without_waiting);
  if (!file.is_open()) return missing_for_error(errno);
  std::string text;
  std::array<char, 16384> block;
  while (text.size() < most_bytes) {
    const auto got = read_some(file, std::span(block).first(std::min(block.size(), most_bytes - text.size())));
    if (!got) return missing_for_error(errno);
    if (got == 0) break;
    text.append(block.data(), *got);
  }
  return text;
}

Reading<std::string> read_line(const std::string& path) {
  return read_file(path).map([](const std::string& text) { return std::string(trim(text)); });
}

bool is_regular_file(const std::string& path) {
  const std::optional<FileStatus> status = status_of(path);
  return status && status->kind == FileStatus::Kind::regular;
}

bool is_database(const std::string& path) {
  return is_regular_file(path) && read_file(path, sqlite_signature.size()) == std::string(sqlite_signature);
}

std::optional<std::size_t> file_size(const std::string& path) {
  const std::optional<FileStatus> status = status_of(path);
  return status ? std::optional(static_cast<std::size_t>(status->size)) : std::nullopt;
}

int why_unopenable(const std::string& path) {
  return open_file(path, Opening::read_without_waiting).is_open() ? 0 : errno;
}

std::string folder_of(const std::string& path) { return path.substr(0, path.find_last_of(path_separators) + 1); }

std::string file_name_of(const std::string& path) { return path.substr(folder_of(path).size()); }

std::string error_text(int error_number) { return std::generic_category().message(error_number); }

std::string random_name_beside(const std::string& path) { return formatted("{}.{:08x}", path, std::random_device()()); }

}  // namespace gpufacts
