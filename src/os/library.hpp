#pragma once

#include <string>
#include <vector>

namespace gpufacts {

// The names that the driver's libraries have on this system.
extern const char* const nvml_file;
extern const char* const cuda_file;
/// Where the CUDA toolkit's runtime may be, the likeliest first.
std::vector<std::string> cuda_runtime_files();

/// A shared library. It is never unloaded, because the driver's libraries leave threads and handlers behind.
class Library {
 public:
  Library() = default;
  /// Loads it by the normal search path. On Windows, a bare name is sought only in the system's folders.
  static Library load(const char* name);
  /// Finds it only if the process has loaded it already.
  static Library if_loaded(const char* name);

  [[nodiscard]] bool is_loaded() const { return handle_ != nullptr; }
  /// The loader's words, where loading failed.
  [[nodiscard]] const std::string& error() const { return error_; }
  /// Whether that was because there is no such file.
  [[nodiscard]] bool is_absent() const { return is_absent_; }
  /// The file behind all links.
  [[nodiscard]] std::string path() const;
  /// Null where the library lacks the symbol.
  [[nodiscard]] void* symbol(const char* name) const;
  /// For a library that is about to touch megabytes of zeroed static data: asks for huge pages there, and has a second
  /// thread take the page faults meanwhile.
  void prepare_static_data() const;

 private:
  Library(const char* name, int flags);

  void* handle_ = nullptr;
  std::string error_;
  bool is_absent_ = false;
};

/// A driver function by its exact versioned name. Every one returns a status.
template <class... Parameters>
struct Function {
  using Pointer = int (*)(Parameters...);
  const char* name;

  [[nodiscard]] Pointer in(const Library& library) const { return reinterpret_cast<Pointer>(library.symbol(name)); }
};

}  // namespace gpufacts
