#pragma once

#include <string>
#include <string_view>

namespace gpufacts {

/// A new temporary folder that only this user can enter, from which libraries can be loaded, and whose path is short
/// enough for a socket's. It goes with all that is in it. Failures throw an Error.
class PrivateFolder {
 public:
  PrivateFolder();
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;
  ~PrivateFolder();

  [[nodiscard]] std::string path_of(std::string_view name) const { return path_ + "/" + std::string(name); }
  /// Gives its path.
  std::string add_file(std::string_view name, std::string_view contents) const;

 private:
  std::string path_;
};

}  // namespace gpufacts
