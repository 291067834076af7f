#pragma once

#include <string>

namespace gpufacts {

/// A shared library. It is never unloaded, because the driver's libraries leave threads and handlers behind.
class Library {
 public:
  Library() = default;
  /// Loads it by the normal search path.
  static Library load(const char* name);
  /// Finds it only if the process has loaded it already.
  static Library if_loaded(const char* name);

  [[nodiscard]] bool is_loaded() const { return handle_ != nullptr; }
  /// The loader's words, where loading failed.
  [[nodiscard]] const std::string& error() const { return error_; }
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
};

/// A driver function by its exact versioned name. Every one returns a status.
template <class... Parameters>
struct Function {
  using Pointer = int (*)(Parameters...);
  const char* name;

  [[nodiscard]] Pointer in(const Library& library) const { return reinterpret_cast<Pointer>(library.symbol(name)); }
};

}  // namespace gpufacts
