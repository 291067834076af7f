#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <gpufacts/reading.hpp>

// Another process's memory, or our own. Nothing here stops that process, and a wrong address only makes a read fail.
namespace gpufacts {

using Address = std::uint64_t;

/// Gives whether all the bytes were read.
bool read_memory(std::int64_t pid, Address address, std::span<std::byte> bytes);

/// A program or a library that a process has loaded.
struct LoadedFile {
  std::string path;  ///< One that we can open, also where the process has another root.
  Address start;
  bool is_program;
};
Reading<std::vector<LoadedFile>> loaded_files(std::int64_t pid);
/// What would let us read the memory of a process whose memory we may not read, in a sentence.
std::string how_to_allow_reading(std::int64_t pid);

/// Where the process has those of these symbols that the file exports.
std::map<std::string_view, Address> exported_symbols(const LoadedFile& file, std::span<const std::string_view> names);

}  // namespace gpufacts
